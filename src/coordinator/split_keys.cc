#include "coordinator/split_keys.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "absl/status/status_macros.h"
#include "coordinator/calls.h"
#include "kv/key.h"
#include "mvcc/keys.h"

namespace ebbkv::coordinator {
namespace {

constexpr size_t kMaxRuns = 512;

// Keys in a row, of one class.
struct Run {
  std::string first;
  int64_t bytes;
};

// Takes keys in order, and keeps them as runs of about equal size.
class Runs {
 public:
  void Add(std::string_view key, int64_t bytes) {
    if (runs_.size() == kMaxRuns) JoinPairs();
    if (runs_.empty() || runs_.back().bytes >= run_bytes_) runs_.push_back({std::string(key), 0});
    runs_.back().bytes += bytes;
  }

  std::vector<Run>& runs() { return runs_; }

 private:
  void JoinPairs() {
    int64_t total = 0;
    for (size_t i = 0; i < kMaxRuns / 2; ++i) {
      runs_[i] = {runs_[2 * i].first, runs_[2 * i].bytes + runs_[2 * i + 1].bytes};
      total += runs_[i].bytes;
    }
    runs_.resize(kMaxRuns / 2);
    run_bytes_ = total / std::ssize(runs_);
  }

  std::vector<Run> runs_;
  int64_t run_bytes_ = 0;
};

// The key that leaves the nearest to half of the bytes before it, and some on each side.
std::optional<std::string> Halve(std::span<const Run> runs, int64_t total, int64_t max_imbalance) {
  std::optional<std::string> best;
  int64_t before = 0;
  for (size_t i = 0; i < runs.size(); before += runs[i++].bytes) {
    const int64_t imbalance = std::abs(total - 2 * before);
    if (i == 0 || runs[i].first == runs[i - 1].first || imbalance > max_imbalance) continue;
    best = runs[i].first;
    max_imbalance = imbalance;
  }
  return best;
}

}  // namespace

absl::StatusOr<Weighing> Weigh(const storage::Store& store, const cluster::pb::Region& region,
                               Time now, const std::atomic<bool>& stop) {
  Weighing weighing;
  std::vector<Run> all;
  for (KeyRange range : cluster::DivisibleRanges(region)) {
    Runs runs;
    const auto count = [&](std::string_view key, const storage::Record& record) {
      const Stamp collectable =
          storage::CollectableFrom(key, record.value).value_or(storage::kEndOfTime);
      if (HasPassed(record.deadline, now) || collectable <= store.safe_point()) return true;
      const int64_t bytes = std::ssize(key) + std::ssize(record.value);
      const std::optional<std::string> place = mvcc::PlaceOfHistory(key);
      runs.Add(place ? *place : kv::Keyspace::PlaceOf(key), bytes);
      weighing.live_bytes += bytes;
      return true;
    };
    while (!range.empty()) {
      ABSL_RETURN_IF_ERROR(stop ? Stopping() : store.Walk(range, count));
    }
    std::ranges::move(runs.runs(), std::back_inserter(all));
  }
  std::ranges::sort(all, {}, &Run::first);
  weighing.middle = Halve(all, weighing.live_bytes, weighing.live_bytes);
  return weighing;
}

std::optional<std::string> MiddleOf(std::span<const std::string> samples) {
  std::vector<Run> runs;
  for (const std::string& key : samples) runs.push_back({key, 1});
  return Halve(runs, std::ssize(runs), std::ssize(runs) / 2);
}

}  // namespace ebbkv::coordinator
