#include "bulk/cluster.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/placement_region.h"

namespace ebbkv::bulk {
namespace {

// For calls that another node could answer as well.
constexpr Millis kBriefTimeout = std::chrono::seconds(3);

bool IsWorthRepeating(const absl::Status& status) {
  return absl::IsAborted(status) || absl::IsUnavailable(status) || absl::IsUnknown(status);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Cluster>> Cluster::Open(client::Connection& connection) {
  std::unique_ptr<Cluster> cluster(new Cluster(connection));
  ABSL_ASSIGN_OR_RETURN(cluster->description_,
                        cluster->Ask<v1::Description>("Bulk/Describe", v1::Empty()));
  cluster->described_at_ = std::chrono::steady_clock::now();
  ABSL_RETURN_IF_ERROR(cluster->Retry("", [&](const Route&) { return cluster->Refresh(); }));
  return cluster;
}

Time Cluster::Now() const {
  return Stamp(description_.timestamp()).time() +
         std::chrono::floor<Millis>(std::chrono::steady_clock::now() - described_at_);
}

absl::Status Cluster::Retry(std::string_view place,
                            absl::FunctionRef<absl::Status(const Route&)> attempt) {
  std::optional<client::Patience> patience;
  // Every other attempt goes through the contact, in case only that can be reached from here.
  for (bool to_leader = true;; to_leader = !to_leader) {
    absl::Status status = attempt(RouteTo(place, to_leader));
    if (!IsWorthRepeating(status)) return status;
    if (!patience) patience.emplace(connection_.options().timeout);
    if (!patience->Pause()) return status;
    Refresh().IgnoreError();
  }
}

absl::Status Cluster::Call(const Route& route, std::string_view method, const rpc::Message& request,
                           rpc::Message& response) {
  return Send(route.address, method, request, response, connection_.options().timeout);
}

absl::Status Cluster::Tell(std::string_view method, const rpc::Message& request) {
  v1::Empty response;
  absl::Status status = Send(contact(), method, request, response, kBriefTimeout);
  if (absl::IsUnavailable(status)) Refresh().IgnoreError();
  return status;
}

absl::Status Cluster::Send(const std::string& address, std::string_view method,
                           const rpc::Message& request, rpc::Message& response, Millis timeout) {
  const std::string path = absl::StrCat("/ebbkv.v1.", method);
  return connection_.Call(address, {path}, request, response, client::Patience(timeout));
}

absl::Status Cluster::Refresh() {
  if (region_bytes() == 0) return absl::OkStatus();
  std::vector<std::string> addresses = {contact()};
  const std::shared_ptr<const v1::Cluster> known = map();
  for (const v1::Cluster::Node& node : known->nodes()) {
    const bool is_gone = node.state() == v1::Cluster::Node::TOMBSTONE;
    if (!is_gone && node.address() != addresses.front()) addresses.push_back(node.address());
  }
  v1::ClusterQuery query;
  query.set_with_regions(true);
  absl::Status status;
  for (const std::string& address : addresses) {
    auto fresh = std::make_shared<v1::Cluster>();
    status = Send(address, "Admin/DescribeCluster", query, *fresh, kBriefTimeout);
    if (!status.ok()) continue;
    auto& regions = *fresh->mutable_regions();
    const auto own = std::ranges::find(regions, kPlacementRegion, &v1::Cluster::Region::id);
    if (own != regions.end()) regions.erase(own);
    const absl::MutexLock lock(mutex_);
    map_ = std::move(fresh);
    contact_ = address;
    break;
  }
  return status;
}

Route Cluster::RouteTo(std::string_view place, bool to_leader) const {
  const absl::MutexLock lock(mutex_);
  const auto& regions = map_->regions();
  const auto region = std::ranges::partition_point(
      regions, [&](const auto& before) { return !before.end().empty() && before.end() <= place; });
  if (region == regions.end()) return {contact_, ""};
  const auto leader = std::ranges::find(map_->nodes(), region->leader(), &v1::Cluster::Node::id);
  return {to_leader && leader != map_->nodes().end() ? leader->address() : contact_, region->end()};
}

std::shared_ptr<const v1::Cluster> Cluster::map() const {
  const absl::MutexLock lock(mutex_);
  return map_;
}

std::string Cluster::contact() const {
  const absl::MutexLock lock(mutex_);
  return contact_;
}

}  // namespace ebbkv::bulk
