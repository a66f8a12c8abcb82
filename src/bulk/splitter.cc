#include "bulk/splitter.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace ebbkv::bulk {
namespace {

constexpr size_t kSplitsAhead = 64;
constexpr Millis kScatterPoll{250};
constexpr int kMaxScatterPolls = 40;
constexpr int kQuietScatterPolls = 8;

// By node, for those that are up.
std::vector<int64_t> ReplicaCounts(const v1::Cluster& map) {
  std::vector<int64_t> counts;
  for (const v1::Cluster::Node& node : map.nodes()) {
    if (node.state() == v1::Cluster::Node::UP) counts.push_back(node.replicas());
  }
  return counts;
}

}  // namespace

absl::Status Splitter::Prepare(std::string_view first, std::string_view last) {
  const auto index_after = [&](std::string_view place) -> size_t {
    return std::ranges::upper_bound(places_, place) - places_.begin();
  };
  // From the start of the region of `first` to the end of that of `last`.
  size_t next = std::max<size_t>(index_after(first), 1) - 1;
  const size_t needed = std::min(index_after(last) + 1, places_.size());
  while (next < needed && made_[next]) ++next;
  if (next >= needed) return absl::OkStatus();

  for (; next < std::min(needed + kSplitsAhead, places_.size()); ++next) {
    if (!made_[next]) ABSL_RETURN_IF_ERROR(SplitAt(places_[next]));
    made_[next] = true;
  }
  AwaitScattering();
  return absl::OkStatus();
}

absl::Status Splitter::SplitAt(const std::string& place) {
  v1::Operation operation;
  operation.mutable_split()->set_key(place);
  const absl::Status status = cluster_.Ask<v1::Outcome>("Admin/Operate", operation).status();
  return absl::IsAlreadyExists(status) ? absl::OkStatus() : status;
}

// Placement moves the new replicas by itself. The load only has to leave it time.
void Splitter::AwaitScattering() {
  std::vector<int64_t> before;
  int quiet = 0;
  for (int poll = 0; poll < kMaxScatterPolls && quiet < kQuietScatterPolls; ++poll) {
    if (!cluster_.Refresh().ok()) return;
    const std::vector<int64_t> counts = ReplicaCounts(*cluster_.map());
    if (counts.empty() || std::ranges::max(counts) - std::ranges::min(counts) <= 1) return;
    quiet = counts == before ? quiet + 1 : 0;
    before = counts;
    std::this_thread::sleep_for(kScatterPoll);
  }
}

}  // namespace ebbkv::bulk
