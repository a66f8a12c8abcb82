#include "storage/reclaimer.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/atomic_max.h"
#include "base/units.h"

namespace ebbkv::storage {
namespace {

using std::chrono::seconds;

// About the most that one of RocksDB's own compactions takes from below level 0.
constexpr int64_t kMaxOverlapBytes = kGiB;
// A hurry that has been blocked for this long ends, so that ordinary reclaim goes on.
constexpr seconds kHurryPatience{10};

// Nobody knows what unflushed writes have killed, so they are flushed as if all were dead.
// Flushing after a range delete or a burst is only so that status tells the truth sooner.
bool IsFlushDue(const UnflushedWrites::Report& unflushed, Time now, Millis after) {
  constexpr int64_t kBurstEffects = 1000;
  if (unflushed.effects == 0) return false;
  const bool burst_is_over =
      unflushed.effects >= kBurstEffects && now - unflushed.newest >= seconds(1);
  return now - unflushed.oldest >= std::min<Millis>(after / 2, seconds(60)) ||
         unflushed.deletes_range || burst_is_over;
}

bool MissedErasure(const Census& census, Time now, const ReclaimOptions& options) {
  return options.slack == 0 && std::ranges::any_of(census.rows(), [&](const Census::Row& row) {
           return HasPassed(row.table.summary->expiry.first_deadline(), now - options.after);
         });
}

}  // namespace

Reclaimer::Reclaimer(Store& store, const ReclaimOptions& options,
                     std::function<absl::Status()> raise_floor)
    : store_(store), options_(options), raise_floor_(std::move(raise_floor)), tables_(store) {
  if (const auto census = tables_.TakeCensus(); census.ok()) bytes_at_start_ = (*census)->Bytes();
}

Millis Reclaimer::period() const {
  return std::clamp(options_.after / 20, Millis(20), Millis(500));
}

void Reclaimer::TendDisk() {
  store_.disk().ReleaseReserveIfShort();
  const auto census = tables_.TakeCensus();
  if (!census.ok()) return;
  // RocksDB would start compactions that cannot fit, and take the last byte from the WAL.
  int64_t unsorted = 0;
  int64_t sorted = 0;
  for (const Census::Row& row : (*census)->rows()) {
    (row.table.level == 0 ? unsorted : sorted) += row.table.file_bytes;
  }
  store_.disk().ResizeReserve(unsorted + sorted);
  tables_.AllowOrdinaryCompactions(store_.disk().FreeBytes() - store_.disk().margin() >
                                   unsorted + std::min(sorted, kMaxOverlapBytes));
}

bool Reclaimer::Step(Time now) {
  tables_.DeleteReplaced();
  const bool disk_is_full = store_.MeasureHeadroom().for_growth == 0;
  const std::optional<Time> hurry = [&] {
    const absl::MutexLock lock(mutex_);
    return hurry_;
  }();
  // A flush that does not fit must not hold up the compaction that would make room for it.
  const absl::StatusOr<bool> flushed = FlushIfDue(now, disk_is_full, hurry);
  const absl::StatusOr<bool> compacted = CompactIfDue(now, disk_is_full, hurry);

  const absl::MutexLock lock(mutex_);
  blocker_ = (flushed.ok() ? compacted : flushed).status().message();
  const bool worked = flushed.value_or(false) || compacted.value_or(false);
  if (hurry && hurry == hurry_ && !compacted.value_or(false) &&
      (blocker_.empty() || now - std::max(*hurry, rested_at_) > kHurryPatience)) {
    hurry_ = flushed_for_ = std::nullopt;
  }
  return worked;
}

void Reclaimer::Hurry(Time now) {
  const absl::MutexLock lock(mutex_);
  hurry_ = now;
}

absl::StatusOr<bool> Reclaimer::FlushIfDue(Time now, bool disk_is_full, std::optional<Time> hurry) {
  const UnflushedWrites::Report unflushed = store_.DescribeUnflushed();
  const bool failed = !store_.failure().ok();
  const Millis after = disk_is_full ? std::min<Millis>(options_.after, seconds(2)) : options_.after;
  const bool hurried = hurry && hurry != flushed_for_;
  if (!failed && !hurried && !(options_.enabled && IsFlushDue(unflushed, now, after))) return false;

  // The flush leaves out what the floor has passed. It can do without if the floor cannot rise.
  raise_floor_().IgnoreError();
  ABSL_RETURN_IF_ERROR(store_.Flush());
  flushed_for_ = hurry;
  if (hurried) stuck_until_.clear();
  return true;
}

absl::StatusOr<bool> Reclaimer::CompactIfDue(Time now, bool disk_is_full,
                                             std::optional<Time> hurry) {
  if (!options_.enabled && !hurry) {
    return absl::FailedPreconditionError("it is off; remove --no-reclaim");
  }
  ABSL_ASSIGN_OR_RETURN(const auto census, tables_.TakeCensus());
  // After a failed write the floor may be held back, and only what lies below it can go.
  PlanInputs inputs{.now = store_.failure().ok() ? now : store_.floor(),
                    .options = options_,
                    .free_disk_bytes = store_.disk().FreeBytes(),
                    .disk_is_full = disk_is_full,
                    .hurry = hurry};
  absl::erase_if(stuck_until_, [&](const auto& table) { return table.second <= now; });
  for (const auto& [number, until] : stuck_until_) inputs.stuck_tables.insert(number);
  const Plan plan = PlanReclaim(*census, inputs);
  if (!plan.blocker.empty()) return absl::UnavailableError(plan.blocker);
  if (!plan.job) return false;
  if (now < rested_at_) {
    return absl::UnavailableError(absl::StrCat("it is limited to ",
                                               FormatBytes(options_.bytes_per_second),
                                               " a second; raise --reclaim-rate"));
  }
  if (store_.floor() < inputs.now) ABSL_RETURN_IF_ERROR(raise_floor_());
  ABSL_RETURN_IF_ERROR(Run(*census, *plan.job, now));
  return true;
}

absl::Status Reclaimer::Run(const Census& census, const CompactionJob& job, Time now) {
  const auto began = std::chrono::steady_clock::now();
  ABSL_ASSIGN_OR_RETURN(const std::vector<uint64_t> outputs, tables_.Compact(census, job));
  ABSL_ASSIGN_OR_RETURN(const auto after, tables_.TakeCensus());

  const Table& input = census.rows()[job.rows.front()].table;
  const bool in_place =
      job.rows.size() == 1 && outputs.size() == 1 && job.output_level == input.level;
  int64_t written = 0;
  for (const Census::Row& row : after->rows()) {
    if (!std::ranges::contains(outputs, row.table.number)) continue;
    written += row.table.file_bytes;
    if (in_place && row.table.summary->bytes() >= input.summary->bytes()) {
      stuck_until_[row.table.number] = now + options_.after / 4;
    }
  }
  rested_at_ = now + Millis(written * 1000 / options_.bytes_per_second);

  const absl::MutexLock lock(mutex_);
  busy_ += std::chrono::steady_clock::now() - began;
  cost_ = {cost_.jobs + 1, cost_.written_bytes + written, std::chrono::floor<Millis>(busy_)};
  return absl::OkStatus();
}

absl::StatusOr<Estimate> Reclaimer::TakeEstimate(Time now) {
  UnflushedWrites::Report unflushed = store_.DescribeUnflushed();
  ABSL_ASSIGN_OR_RETURN(auto census, tables_.TakeCensus());
  return Estimate(std::move(census), std::move(unflushed), store_.inflow(),
                  DataDir::AllocatedBytes(store_.path()), now, options_);
}

bool Reclaimer::WouldGainBy(Stamp safe_point) {
  const Time present = store_.safe_point().time();
  const auto census = tables_.TakeCensus();
  return census.ok() && std::ranges::any_of((*census)->rows(), [&](const Census::Row& row) {
           return row.table.summary->versions.expiry.MayHaveAny(present, safe_point.time());
         });
}

absl::Status Reclaimer::Report(Time now, Stats& stats) {
  // In this order, a write or flush in between cannot make a byte look reclaimed.
  stats.written = store_.written();
  ABSL_ASSIGN_OR_RETURN(const Estimate estimate, TakeEstimate(now));

  const Usage& usage = stats.usage = estimate.Total();
  std::error_code error;
  const auto capacity = std::filesystem::space(store_.path(), error).capacity;
  stats.disk_capacity_bytes = error ? 0 : static_cast<int64_t>(capacity);
  stats.disk_free_bytes = store_.disk().FreeBytes();
  RaiseTo(reclaimed_bytes_,
          bytes_at_start_ + stats.written.user - usage.live_bytes - usage.dead_bytes);
  stats.reclaimed_bytes = reclaimed_bytes_;
  {
    const absl::MutexLock lock(mutex_);
    stats.reclaim_blocker = blocker_;
    stats.reclaim_cost = cost_;
    stats.reclaim_hurried = hurry_.has_value();
  }

  if (const Headroom headroom = store_.MeasureHeadroom(); headroom.for_growth == 0) {
    const absl::Status refusal = headroom.Refusal();
    stats.problems.push_back({absl::IsResourceExhausted(refusal) ? Problem::Kind::kDiskFull
                                                                 : Problem::Kind::kStorageError,
                              std::string(refusal.message())});
  }
  if (usage.overdue_bytes > usage.allowed_overdue_bytes ||
      MissedErasure(estimate.census(), now, options_)) {
    const std::string why = stats.reclaim_blocker.empty()
                                ? "it is catching up; if this lasts, raise --reclaim-after or "
                                  "--reclaim-slack, or use a faster disk"
                                : stats.reclaim_blocker;
    stats.problems.push_back(
        {Problem::Kind::kReclaimOverdue,
         absl::StrCat("reclaim is ", FormatBytes(usage.overdue_bytes), " behind: ", why)});
  }
  return absl::OkStatus();
}

}  // namespace ebbkv::storage
