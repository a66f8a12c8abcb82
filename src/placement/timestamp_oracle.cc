#include "placement/timestamp_oracle.h"

#include <memory>
#include <thread>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/atomic_max.h"

namespace ebbkv::placement {
namespace {

// Each waits for the next millisecond, which other callers may use up first.
constexpr int kMaxAttempts = 100;

}  // namespace

TimestampOracle::TimestampOracle(kv::Node& node)
    : node_(node), last_(Stamp::LastAt(node.store().floor())) {}

void TimestampOracle::Take(int64_t count, Taken done) {
  if (count < 1 || count > kMaxCount) {
    done(absl::InvalidArgumentError(absl::StrCat(
        "a count of ", count, " timestamps is out of range; ask for 1 to ", kMaxCount)));
    return;
  }
  if (!node_.alone()) {
    TakeFromCluster(count, std::move(done));
    return;
  }
  const Time not_before = node_.Now() - kMaxLag;
  if (const auto last = TakeUnderFloor(count, not_before)) {
    done(*last);
    return;
  }
  raiser_.Run([this, count, not_before, done = std::move(done)]() mutable {
    const absl::StatusOr<Stamp> last = RaiseAndTake(count, not_before);
    if (last.ok() || node_.alone()) {
      done(last);
    } else {
      TakeFromCluster(count, std::move(done));
    }
  });
}

bool TimestampOracle::MayHaveGiven(Stamp stamp) {
  // A member sees few of them, and goes by the cluster's time instead.
  if (!node_.alone()) return stamp <= last_seen_.load() || stamp.time() <= node_.Now();
  const absl::MutexLock lock(mutex_);
  return stamp <= last_;
}

void TimestampOracle::TakeFromCluster(int64_t count, Taken done) {
  auto take = std::make_unique<kv::Request>();
  take->commands.emplace_back(kv::TakeStamps{{kv::Keyspace::Metadata(), "timestamp"}, count});
  const std::span batch(take.get(), 1);
  node_.keys().Submit(batch,
                      [this, take = std::move(take), done = std::move(done)](size_t) mutable {
                        if (take->status.ok()) {
                          RaiseTo(last_seen_, Stamp(take->results[0].number));
                          done(Stamp(take->results[0].number));
                        } else {
                          done(absl::UnavailableError(take->status.message()));
                        }
                      });
}

std::optional<Stamp> TimestampOracle::TakeUnderFloor(int64_t count, Time not_before) {
  const Time floor = node_.store().floor();
  // In this order, the floor is from before any cluster, whose timestamps start above it.
  if (floor < not_before || !node_.alone()) return std::nullopt;
  const absl::MutexLock lock(mutex_);
  const Stamp last(last_.Next(floor).bits() + count - 1);
  if (last.time() > floor) return std::nullopt;
  return last_ = last;
}

absl::StatusOr<Stamp> TimestampOracle::RaiseAndTake(int64_t count, Time not_before) {
  for (int attempt = 0; attempt < kMaxAttempts && node_.alone(); ++attempt) {
    if (const auto last = TakeUnderFloor(count, not_before)) return *last;
    if (attempt > 0) std::this_thread::sleep_for(Millis(1));
    ABSL_RETURN_IF_ERROR(node_.RaiseFloorNow());
  }
  return absl::UnavailableError("timestamps are being taken faster than time passes; try again");
}

}  // namespace ebbkv::placement
