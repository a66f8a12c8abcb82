#include "changes/tour.h"

#include <algorithm>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"

namespace ebbkv::changes {
namespace {

// A split shows in the map within a heartbeat or two.
constexpr int kMaxStaleAttempts = 100;
constexpr Millis kStalePause{10};

absl::Status PauseAfter(const absl::Status& failure, int& attempts) {
  if (!IsStale(failure)) return failure;
  if (++attempts == kMaxStaleAttempts) {
    return kv::Leaderless("the regions keep changing; try again, and see `ebbkv status`");
  }
  std::this_thread::sleep_for(kStalePause);
  return absl::OkStatus();
}

// The places of up to `count` regions in a row.
absl::StatusOr<std::vector<KeyRange>> RegionsFrom(const txn::Links& links, std::string begin,
                                                  size_t count) {
  std::vector<KeyRange> regions;
  do {
    ABSL_ASSIGN_OR_RETURN(std::string end, links.end_of_region(begin));
    regions.push_back({std::exchange(begin, end), end});
  } while (regions.size() < count && !begin.empty());
  return regions;
}

}  // namespace

void CallAll(const txn::Links& links, std::span<kv::Request> requests) {
  while (!requests.empty()) {
    absl::Notification done;
    links.keys.Submit(requests, [&](size_t answered) {
      requests = requests.subspan(answered);
      done.Notify();
    });
    links.await(done);
  }
}

bool IsStale(const absl::Status& status) {
  return kv::IsMisrouted(status) || absl::IsUnknown(status);
}

absl::Status TourRegions(const txn::Links& links, size_t at_once,
                         absl::FunctionRef<kv::Request(const KeyRange&)> ask,
                         absl::FunctionRef<absl::Status(const KeyRange&, kv::Request&)> take) {
  std::string next;
  for (int attempts = 0;;) {
    ABSL_ASSIGN_OR_RETURN(const std::vector<KeyRange> regions, RegionsFrom(links, next, at_once));
    std::vector<kv::Request> requests(regions.size());
    std::ranges::transform(regions, requests.begin(), ask);
    CallAll(links, requests);
    for (size_t i = 0; i < regions.size(); ++i) {
      if (!requests[i].status.ok()) {
        ABSL_RETURN_IF_ERROR(PauseAfter(requests[i].status, attempts));
        break;
      }
      ABSL_RETURN_IF_ERROR(take(regions[i], requests[i]));
      next = regions[i].end;
      if (next.empty()) return absl::OkStatus();
      attempts = 0;
    }
  }
}

absl::StatusOr<Stamp> SpreadTerms(const txn::Links& links, size_t at_once,
                                  const storage::FeedTerms& terms) {
  const std::string encoded = terms.Encode();
  Stamp last;
  const auto tell = [&](const KeyRange& places) {
    return kv::Request{{kv::SetTerms{kv::InClass(storage::kTermsClass, places), encoded}}};
  };
  const auto take = [&](const KeyRange&, kv::Request& answer) {
    last = std::max(last, answer.stamp);
    return absl::OkStatus();
  };
  ABSL_RETURN_IF_ERROR(TourRegions(links, at_once, tell, take));
  return last;
}

kv::Request SealRequest(const KeyRange& places, Stamp at) {
  return {.commands = {kv::Seal{kv::InClass(storage::kTermsClass, places), at}}, .after = at};
}

absl::StatusOr<bool> ReapSome(const txn::Links& links, KeyRange& keys, Stamp at) {
  for (int attempts = 0;;) {
    ABSL_ASSIGN_OR_RETURN(const std::string end, links.end_of_region(keys.begin.substr(1)));
    const KeyRange piece = keys.Intersect(kv::InClass(keys.begin.front(), {"", end}));
    kv::Request reap{.commands = {kv::Reap{piece, at}}, .after = at};
    CallAll(links, {&reap, 1});
    if (reap.status.ok()) {
      keys.begin = reap.results.front().resume.value_or(piece.end);
      return reap.results.front().applied;
    }
    ABSL_RETURN_IF_ERROR(PauseAfter(reap.status, attempts));
  }
}

}  // namespace ebbkv::changes
