#include "sync/applier.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "admin/sync_status.h"
#include "base/periodic_thread.h"

namespace ebbkv::sync {
namespace {

constexpr int64_t kFullBatchBytes = 8 * kMiB;
constexpr int64_t kMaxWaitingBytes = 32 * kMiB;
// A row that moves between shards may be in both for this long.
constexpr Millis kMoveGrace = std::chrono::seconds(3);

}  // namespace

Applier::Applier(const SourceContext& context, Position position)
    : context_(context),
      sender_(context.cluster, context.lease),
      position_(std::move(position)),
      fresh_(FromUnixMillis(context.lease.source(context.index).fresh_ms())),
      thread_(&Applier::Work, this) {}

Applier::~Applier() {
  const absl::MutexLock lock(mutex_);
  is_ending_ = true;
}

absl::Status Applier::Add(std::vector<RowChange>& changes, int64_t rows) {
  return Commit(changes, rows, Time::min(), [](Position&) {});
}

absl::Status Applier::Commit(std::vector<RowChange>& changes, int64_t rows, Time fresh,
                             absl::FunctionRef<void(Position&)> advance) {
  const auto has_room = [&]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return next_.bytes < kFullBatchBytes || !failure_.ok();
  };
  const absl::MutexLock lock(mutex_, absl::Condition(&has_room));
  ABSL_RETURN_IF_ERROR(failure_);
  for (RowChange& change : changes) {
    next_.bytes += next_.changes.emplace_back(std::move(change)).bytes();
  }
  changes.clear();
  next_.rows += rows;
  next_.is_due = true;
  if (fresh != Time::min()) fresh_ = fresh;
  advance(position_);
  return absl::OkStatus();
}

absl::Status Applier::Drain() {
  const auto is_idle = [&]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return (!next_.is_due && !is_writing_) || !failure_.ok();
  };
  const absl::MutexLock lock(mutex_, absl::Condition(&is_idle));
  return failure_;
}

void Applier::Forget(uint64_t table) {
  std::erase_if(waiting_, [&](const auto& entry) { return entry.first.second == table; });
}

void Applier::Work() {
  NameThisThread("sync-apply");
  const auto has_work = [&]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return next_.is_due || is_ending_;
  };
  const absl::MutexLock lock(mutex_);
  for (mutex_.Await(absl::Condition(&has_work)); next_.is_due && failure_.ok();
       mutex_.Await(absl::Condition(&has_work))) {
    Batch batch = std::exchange(next_, {});
    const v1::SyncCheckpoint end = position_.ToCheckpoint();
    const Time fresh = fresh_;
    is_writing_ = true;
    mutex_.unlock();

    const absl::Status status = Write(std::move(batch.changes));
    const absl::StatusOr<std::string> contest = status.ok() ? DescribeContest(end) : status;
    if (contest.ok()) {
      context_.lease.Edit(context_.index, [&](v1::SyncSource& source) {
        if (waiting_.empty()) *source.mutable_checkpoint() = end;
        source.set_trouble(*contest);
        source.set_fresh_ms(ToUnixMillis(fresh));
        source.set_rows(source.rows() + batch.rows);
      });
    }

    mutex_.lock();
    is_writing_ = false;
    failure_ = contest.status();
  }
}

absl::Status Applier::Write(std::vector<RowChange> changes) {
  std::vector<RowChange*> order(changes.size());
  std::ranges::transform(changes, order.begin(), [](RowChange& change) { return &change; });
  std::ranges::stable_sort(order, {}, &RowChange::key);
  for (size_t i = 0; i < order.size(); ++i) {
    RowChange& change = *order[i];
    if (change.is_shared) {
      Wish& wish = waiting_[{change.key, change.table}];
      wish.change = std::move(change);
    } else if (i + 1 == order.size() || order[i + 1]->key != change.key) {
      ABSL_RETURN_IF_ERROR(sender_.Add(change.Borrow()));
    }
  }
  return waiting_.empty() ? sender_.Flush() : context_.owners.Grant(waiting_, sender_);
}

absl::StatusOr<std::string> Applier::DescribeContest(const v1::SyncCheckpoint& end) const {
  if (waiting_.empty()) return "";
  const auto wishes = waiting_ | std::views::values;
  const Wish& oldest = *std::ranges::min_element(wishes, {}, &Wish::refused_at);
  int64_t bytes = 0;
  for (const Wish& wish : wishes) bytes += wish.change.bytes();
  const auto record_of = [&](uint64_t id) {
    return context_.directory.Find(id).value_or(v1::SyncTable());
  };
  const absl::Status collision =
      Collision(oldest.change.key, record_of(oldest.holder), record_of(oldest.change.table));
  // Until every source has been read that far, one of them may yet delete its row.
  if (bytes <= kMaxWaitingBytes && context_.lease.fresh() < *oldest.refused_at + kMoveGrace) {
    return std::string(collision.message());
  }
  return absl::InvalidArgumentError(
      absl::StrCat("up to ", admin::Spell(end.place()), ", ", collision.message()));
}

}  // namespace ebbkv::sync
