#include "kv/node.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/scheduling.h"
#include "base/units.h"

namespace ebbkv::kv {
namespace {

using std::chrono::seconds;

// The floor doubles as the time of last use, which the clock is checked against at start.
constexpr std::chrono::hours kMaxIdleFloorAge{1};

}  // namespace

absl::Status Node::CheckOptions(const Options& options) {
  const auto require = [](bool holds, std::string_view message) {
    return holds ? absl::OkStatus() : absl::InvalidArgumentError(message);
  };
  const ReclaimOptions& reclaim = options.reclaim;
  ABSL_RETURN_IF_ERROR(
      require(options.memory_bytes >= 16 * kMiB,
              absl::StrCat("a memory budget of ", FormatBytes(options.memory_bytes),
                           " is too small; give 16MiB or more")));
  ABSL_RETURN_IF_ERROR(
      require(reclaim.after >= Millis(100) && reclaim.after <= std::chrono::days(365),
              "reclaim-after is out of range; give 100ms to 365d"));
  ABSL_RETURN_IF_ERROR(require(reclaim.slack >= 0 && reclaim.slack <= 10,
                               "reclaim-slack is out of range; give 0% to 1000%"));
  ABSL_RETURN_IF_ERROR(require(reclaim.bytes_per_second >= 64 * kKiB,
                               "reclaim-rate is too low; give 64KiB or more"));
  return require(options.clock != nullptr && options.log, "the clock and the log sink must be set");
}

absl::StatusOr<std::unique_ptr<Node>> Node::Open(const std::string& path, const Options& options,
                                                 rocksdb::Env* env, Role role) {
  ABSL_RETURN_IF_ERROR(CheckOptions(options));
  ABSL_ASSIGN_OR_RETURN(auto store, storage::Store::Open(path, options, env));
  if (store->is_member() && role == Role::kAlone) {
    return absl::FailedPreconditionError(absl::StrCat(
        path,
        " belongs to a cluster, and may hold old or partial data; read it through the cluster"));
  }
  const bool used_before = store->applied() != Stamp();
  const bool alone = !store->is_member() && role != Role::kMember;
  if (alone && used_before && !options.accept_clock) {
    ABSL_RETURN_IF_ERROR(TimeKeeper::CheckDowntime(*options.clock, store->floor()));
  }
  std::unique_ptr<Node> node(new Node(std::move(store), options, alone));
  if (alone) ABSL_RETURN_IF_ERROR(node->region_.chronicle().Load(*node->store_, {}));
  return node;
}

Node::Node(std::unique_ptr<storage::Store> store, const Options& options, bool alone)
    : options_(options),
      store_(std::move(store)),
      alone_(alone),
      time_(alone ? TimeKeeper(*options.clock, store_->floor())
                  : TimeKeeper(*options.clock, store_->floor(), TimeKeeper::Told())),
      log_(*store_),
      region_(*store_, time_, log_, scan_threads_),
      reclaimer_(*store_, options.reclaim, [this] { return RaiseFloorNow(); }) {
  if (!alone) log_.Close();
}

Node::~Node() {
  reclaimer_.Cancel();
  upkeep_.clear();
  if (const absl::Status status = RaiseFloorNow(); !status.ok()) {
    options_.log(LogLevel::kError, absl::StrCat("the last sync failed: ", status.message()));
  }
  // Makes the next start quick. If the disk is too full for it, the WAL has everything.
  store_->Flush().IgnoreError();
}

void Node::StartUpkeep() {
  reclaimer_.TendDisk();
  LogProblems();
  const auto every = [&](Millis period, const char* name, std::function<void()> task) {
    upkeep_.push_back(std::make_unique<PeriodicThread>(name, period, std::move(task)));
  };
  every(reclaimer_.period(), "ebbkv-reclaim", [this, is_first = true]() mutable {
    if (std::exchange(is_first, false)) LetOthersInterruptThisThread();
    RunDueJobs();
  });
  every(seconds(1), "ebbkv-monitor", [this] {
    reclaimer_.TendDisk();
    LogProblems();
  });
  if (options_.sync == SyncMode::kEverySecond) {
    // A failure stops writes, and shows as a problem.
    every(seconds(1), "ebbkv-sync", [this] { store_->Sync().IgnoreError(); });
  }
}

void Node::Reclaim() {
  reclaimer_.TendDisk();
  RunDueJobs();
}

Time Node::JudgedAt() {
  return std::min(time_.Now(), store_->feed_terms()->held_at.value_or(Time::max()));
}

void Node::RunDueJobs() {
  if (time_.Now() - store_->floor() > kMaxIdleFloorAge && store_->applied() != Stamp()) {
    RaiseFloorNow().IgnoreError();
  }
  while (reclaimer_.Step(JudgedAt())) {
  }
}

void Node::HandOver(Gateway& cluster) {
  relay_.SwitchTo(cluster);
  alone_ = false;
  time_.StopFollowingWallClock();
  region_.CancelScans();
  log_.Close();
}

absl::Status Node::RaiseFloorNow() {
  if (!alone_) return absl::OkStatus();
  Request request;
  request.commands.emplace_back(RaiseFloor());
  region_.Call(request);
  return request.status;
}

absl::Status Node::AcceptClock() {
  if (!alone_) {
    return absl::FailedPreconditionError(
        "a cluster follows the clocks of a majority of its members by itself, and never one "
        "alone; set theirs");
  }
  time_.AcceptWallClock();
  return RaiseFloorNow();
}

Stats Node::GetStats() {
  Stats stats;
  stats.floor = store_->floor();
  stats.now = time_.Now();
  stats.clock_skew = time_.Skew();
  if (const absl::Status status = reclaimer_.Report(JudgedAt(), stats); !status.ok()) {
    stats.problems.push_back({Problem::Kind::kStorageError, std::string(status.message())});
  }
  if (auto problem = time_.Disagreement()) stats.problems.push_back(*std::move(problem));
  const absl::MutexLock lock(mutex_);
  recent_usage_ = stats.usage;
  return stats;
}

Usage Node::RecentUsage() const {
  const absl::MutexLock lock(mutex_);
  return recent_usage_;
}

void Node::LogProblems() {
  std::vector<Problem> problems = GetStats().problems;
  for (const Problem& problem : problems) {
    if (std::ranges::contains(logged_problems_, problem.kind, &Problem::kind)) continue;
    options_.log(LogLevel::kWarning, problem.message);
  }
  if (problems.empty() && !logged_problems_.empty()) {
    options_.log(LogLevel::kInfo, "no problems remain");
  }
  logged_problems_ = std::move(problems);
}

}  // namespace ebbkv::kv
