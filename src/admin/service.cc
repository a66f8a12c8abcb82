#include "admin/service.h"

#include <ebbkv_admin.pb.h>

#include "absl/status/status_macros.h"
#include "admin/status_json.h"

namespace ebbkv::admin {
namespace {

// For placement to have a leader.
constexpr std::chrono::seconds kWaitForPlacement{3};

void Describe(const placement::NamedKeyspace& keyspace, v1::Keyspace& out) {
  out.set_name(keyspace.name);
  out.set_id(keyspace.id);
  if (keyspace.default_ttl) out.set_default_ttl_ms(keyspace.default_ttl->count());
}

absl::Status Describe(const absl::StatusOr<txn::Ledger>& ledger, v1::SafePoint& out) {
  ABSL_RETURN_IF_ERROR(ledger.status());
  out.set_timestamp(ledger->safe_point.bits());
  for (const auto& [name, hold] : ledger->holds) {
    v1::SafePoint::Hold& listed = *out.add_holds();
    listed.set_name(name);
    listed.set_at(hold.at.bits());
    listed.set_until_ms(ToUnixMillis(hold.until));
  }
  return absl::OkStatus();
}

}  // namespace

void Service::AddSafePointRoutes(rpc::Router& router) {
  const auto get = [this](const v1::Empty&, v1::SafePoint& out) {
    return Describe(collector_.Read(), out);
  };
  const auto hold = [this](const v1::HoldRequest& wanted, v1::SafePoint& out) {
    const auto at = wanted.has_at() ? std::optional(Stamp(wanted.at())) : std::nullopt;
    const Millis duration(std::max<int64_t>(wanted.duration_ms(), 0));
    return Describe(collector_.Hold(wanted.name(), at, duration), out);
  };
  const auto release = [this](const v1::HoldRequest& wanted, v1::SafePoint& out) {
    return Describe(collector_.Release(wanted.name()), out);
  };
  workers_.Add<v1::Empty, v1::SafePoint>(router, "Admin/GetSafePoint", get);
  workers_.Add<v1::HoldRequest, v1::SafePoint>(router, "Admin/HoldSafePoint", hold);
  workers_.Add<v1::HoldRequest, v1::SafePoint>(router, "Admin/ReleaseSafePoint", release);
}

void Service::AddRoutes(rpc::Router& router) {
  const auto get_status = [this](const v1::Empty&, v1::NodeStatus& status) {
    status.set_json(StatusJson(reporter_.Report()));
    return absl::OkStatus();
  };
  const auto accept_clock = [this, get_status](const v1::Empty& empty, v1::NodeStatus& status) {
    const absl::Status accepted = reporter_.node().AcceptClock();
    return accepted.ok() ? get_status(empty, status) : accepted;
  };
  const auto create = [this](const v1::Keyspace& wanted, v1::Keyspace& created) -> absl::Status {
    std::optional<Millis> ttl;
    if (wanted.has_default_ttl_ms()) ttl = Millis(wanted.default_ttl_ms());
    ABSL_ASSIGN_OR_RETURN(const auto keyspace, keyspaces_.Create(wanted.name(), ttl));
    reporter_.coordinator().SpreadKeyspaces();
    Describe(keyspace, created);
    return absl::OkStatus();
  };
  const auto list = [this](const v1::Empty&, v1::KeyspaceList& listed) -> absl::Status {
    ABSL_RETURN_IF_ERROR(keyspaces_.Reload());
    for (const auto& keyspace : keyspaces_.List()) Describe(keyspace, *listed.add_keyspaces());
    return absl::OkStatus();
  };
  const auto drop = [this](const v1::Keyspace& doomed, v1::Empty&) -> absl::Status {
    if (doomed.spare_transactions()) {
      ABSL_RETURN_IF_ERROR(keyspaces_.CheckNoTransactions(doomed.name()));
    }
    ABSL_RETURN_IF_ERROR(keyspaces_.Drop(doomed.name()));
    reporter_.coordinator().SpreadKeyspaces();
    return absl::OkStatus();
  };
  const auto describe = [this](const v1::ClusterQuery& query, v1::Cluster& out) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(
        out, reporter_.coordinator().Describe(query.with_regions(), kWaitForPlacement));
    return absl::OkStatus();
  };
  const auto operate = [this](const v1::Operation& operation, v1::Outcome& out) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(out, reporter_.coordinator().Operate(operation));
    return absl::OkStatus();
  };
  workers_.Add<v1::Empty, v1::NodeStatus>(router, "Admin/GetStatus", get_status);
  workers_.Add<v1::Empty, v1::NodeStatus>(router, "Admin/AcceptClock", accept_clock);
  workers_.Add<v1::Keyspace, v1::Keyspace>(router, "Admin/CreateKeyspace", create);
  workers_.Add<v1::Empty, v1::KeyspaceList>(router, "Admin/ListKeyspaces", list);
  workers_.Add<v1::Keyspace, v1::Empty>(router, "Admin/DropKeyspace", drop);
  workers_.Add<v1::ClusterQuery, v1::Cluster>(router, "Admin/DescribeCluster", describe);
  workers_.Add<v1::Operation, v1::Outcome>(router, "Admin/Operate", operate);
  AddSafePointRoutes(router);
}

}  // namespace ebbkv::admin
