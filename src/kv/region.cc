#include "kv/region.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/status/status_macros.h"
#include "kv/range_reads.h"
#include "mvcc/evaluate.h"

namespace ebbkv::kv {
namespace {

bool IsLoneRangeRead(const Request& request) {
  return request.commands.size() == 1 && request.guards.empty() && IsRangeRead(request.commands[0]);
}

bool IsSnapshotRead(const Request& request) {
  return StepOf(request) != nullptr && IsReadOnly(request);
}

bool IsServedAlone(const Request& request) {
  return IsLoneRangeRead(request) || IsSnapshotRead(request);
}

absl::Status Stopping() { return absl::CancelledError("the node is stopping"); }

}  // namespace

void Region::Submit(std::span<Request> batch, Done done) {
  if (IsSnapshotRead(batch.front())) {
    StartSnapshotRead(batch.front(), std::move(done));
    return;
  }
  if (IsLoneRangeRead(batch.front())) {
    batch.front().now = std::min(time_.Now(), chronicle_.held_at());
    StartRangeRead(batch.front(), std::move(done));
    return;
  }
  const std::span<Request> run(batch.begin(), std::ranges::find_if(batch, IsServedAlone));
  if (TryPointReads(run)) {
    done(run.size());
  } else {
    writes_.Add(run, std::move(done));
  }
}

size_t Region::CountPlainReads(std::span<const Request> batch) {
  if (IsServedAlone(batch.front())) return 1;
  const std::span run(batch.begin(), std::ranges::find_if(batch, IsServedAlone));
  const auto only_gets = [](const Request& request) {
    return request.guards.empty() &&
           std::ranges::all_of(request.commands, [](const Command& command) {
             return std::holds_alternative<Get>(command);
           });
  };
  return std::ranges::all_of(run, only_gets) ? run.size() : 0;
}

bool Region::TryPointReads(std::span<Request> requests) {
  struct Target {
    Result* result;
    bool with_value;
  };
  const uint64_t locks_taken = locks_.taken();
  absl::InlinedVector<std::string_view, 32> keys;
  for (const Request& request : requests) {
    if (!request.guards.empty()) return false;
    for (const Command& command : request.commands) {
      const auto* get = std::get_if<Get>(&command);
      if (get == nullptr || keys.size() == max_point_reads_ || !CheckLimits(command).ok() ||
          locks_.Covers(get->key.stored)) {
        return false;
      }
      keys.push_back(get->key.stored);
    }
  }

  absl::InlinedVector<Target, 32> targets;
  for (Request& request : requests) {
    request.status = absl::OkStatus();
    request.results.clear();
    request.results.resize(request.commands.size());
    for (size_t i = 0; i < request.commands.size(); ++i) {
      targets.push_back({&request.results[i], std::get<Get>(request.commands[i]).with_value});
    }
  }
  // The floor is read before the records and the time after them, so no record is newer than it.
  const Time floor = log_.floor();
  const Time held_at = chronicle_.held_at();
  std::optional<Moment> taken;
  const auto moment = [&]() -> Moment& {
    return taken ? *taken : taken.emplace(time_.Now(), floor, held_at);
  };
  const auto take = [&](size_t index, const storage::Record& record) {
    if (!moment().IsLive(record.deadline)) return;
    Result& result = *targets[index].result;
    result.found = true;
    result.number = std::ssize(record.value);
    result.deadline = record.deadline;
    if (targets[index].with_value) result.value = record.value;
  };
  // A standby goes by an earlier time, at which a record that a compaction has dropped is live.
  const absl::Status status =
      held_at == Time::max() ? store_.ReadCached(keys, take) : store_.Read(keys, take);
  for (Request& request : requests) request.now = moment().judged_at();
  // Through the log, keys are read one by one, so an error reaches only the request that it
  // concerns.
  return status.ok() && !moment().ahead_of_floor() && locks_.taken() == locks_taken;
}

void Region::StartRangeRead(Request& request, Done done) {
  const auto* scan = std::get_if<Scan>(&request.commands.front());
  const bool is_brief = scan != nullptr ? scan->brief : Opening<ReadChanges>(request) != nullptr;
  ThreadPool& threads = is_brief ? scan_threads_.brief : scan_threads_.lengthy;
  threads.Run([this, &request, done = std::move(done)]() mutable {
    if (TryRangeRead(request)) {
      done(1);
      return;
    }
    // The second try keeps the time of the first, which the floor will have passed by then.
    RaiseFloorThen([this, &request, done = std::move(done)](const absl::Status& status) mutable {
      request.status = status;
      if (status.ok()) {
        StartRangeRead(request, std::move(done));
      } else {
        done(1);
      }
    });
  });
}

bool Region::TryRangeRead(Request& request) {
  request.status = CheckLimits(request.commands.front());
  if (!request.status.ok()) return true;

  const auto* scan = std::get_if<Scan>(&request.commands.front());
  const Direction direction = scan != nullptr ? scan->direction : Direction::kForward;
  Moment moment(request.now, log_.floor(), chronicle_.held_at());
  const auto walk = [&](KeyRange& range, storage::Store::WalkVisitor visit) -> absl::Status {
    const auto offer = [&](std::string_view key, const storage::Record& record) {
      return !moment.IsLive(record.deadline) || visit(key, record);
    };
    ABSL_RETURN_IF_ERROR(Walk(range, offer, direction));
    return moment.ahead_of_floor() ? absl::AbortedError("ahead of the floor") : absl::OkStatus();
  };
  request.results.clear();
  request.status = ReadRange(request.commands.front(), walk, request.results.emplace_back());
  return !moment.ahead_of_floor();
}

void Region::StartSnapshotRead(Request& request, Done done) {
  const mvcc::Command& step = *StepOf(request);
  const auto* read = std::get_if<mvcc::Read>(&step);
  const bool is_brief = read != nullptr && read->keys.size() <= kMaxPointReads;
  if (gate_.Admit(step)) {
    auto serve = [this, &request, done = std::move(done)]() mutable {
      ReadSnapshot(request);
      done(1);
    };
    if (is_brief) {
      serve();
    } else {
      // A client's page is short, and should not queue behind a count.
      const auto* scan = std::get_if<mvcc::Scan>(&step);
      const bool is_page = scan != nullptr && std::cmp_less_equal(scan->limit, kMaxPointReads);
      (is_page ? scan_threads_.brief : scan_threads_.lengthy).Run(std::move(serve));
    }
  } else if (is_brief) {
    writes_.Add({&request, 1}, std::move(done));
  } else {
    // What is reserved from now on is above the snapshot, so one turn of the log is enough.
    RaiseFloorThen([this, &request, done = std::move(done)](const absl::Status& status) mutable {
      request.status = status.ok() && gate_.in_doubt() ? mvcc::InDoubt() : status;
      request.status.ok() ? StartSnapshotRead(request, std::move(done)) : done(1);
    });
  }
}

void Region::ReadSnapshot(Request& request) {
  const auto find = [&](std::string_view key) -> absl::StatusOr<std::optional<std::string>> {
    std::optional<std::string> found;
    ABSL_RETURN_IF_ERROR(store_.Read(
        {&key, 1}, [&](size_t, const storage::Record& record) { found = record.value; }));
    return found;
  };
  const auto walk = std::bind_front(&Region::Walk, this);
  auto evaluation = mvcc::Evaluate(*StepOf(request), {find, walk, store_}, gate_);
  request.status = evaluation.status();
  request.results.clear();
  if (!evaluation.ok()) return;
  request.results.emplace_back().answer =
      std::make_unique<mvcc::Answer>(std::move(evaluation->answer));
}

void Region::Traverse(Traversal& traversal, Finished done) {
  QueueStep(scan_threads_.brief, traversal, time_.Now(), std::move(done));
}

void Region::QueueStep(ThreadPool& threads, Traversal& traversal, Time now, Finished done) {
  KeyRange* range = traversal.NextRange();
  if (range == nullptr) {
    done(absl::OkStatus());
    return;
  }
  threads.Run([this, &traversal, range, now, done = std::move(done)]() mutable {
    auto next = [this, &traversal, now,
                 done = std::move(done)](const absl::Status& status) mutable {
      if (status.ok()) {
        QueueStep(scan_threads_.lengthy, traversal, now, std::move(done));
      } else {
        done(status);
      }
    };
    // Every step keeps the time of the first, so the floor has to rise at most once.
    Moment moment(now, log_.floor(), chronicle_.held_at());
    const absl::Status status = Step(traversal, *range, moment);
    if (status.ok() && moment.ahead_of_floor()) {
      RaiseFloorThen(std::move(next));
    } else {
      next(status);
    }
  });
}

absl::Status Region::Step(Traversal& traversal, KeyRange& range, Moment& moment) {
  std::string undecided;
  const auto offer = [&](std::string_view key, const storage::Record& record) {
    if (moment.IsLive(record.deadline)) {
      const auto ttl = record.deadline.transform([&](Time at) { return at - moment.judged_at(); });
      return traversal.Visit({Keyspace::ClientKey(key), record.value, ttl});
    }
    if (moment.ahead_of_floor()) undecided = key;
    return !moment.ahead_of_floor();
  };
  ABSL_RETURN_IF_ERROR(Walk(range, offer, traversal.direction()));
  if (moment.ahead_of_floor()) range.ResumeAt(undecided, traversal.direction());
  return absl::OkStatus();
}

absl::Status Region::Walk(KeyRange& range, storage::Store::WalkVisitor visit, Direction direction) {
  if (scans_canceled_) return Stopping();
  const uint64_t locks_taken = locks_.taken();
  const auto no_new_lock = [&] { return locks_.taken() == locks_taken; };
  const std::optional<std::string> locked = locks_.First(range, direction);
  if (!locked) return store_.Walk(range, visit, direction, no_new_lock);

  const bool forward = direction == Direction::kForward;
  KeyRange free =
      forward ? KeyRange{range.begin, *locked} : KeyRange{Successor(*locked), range.end};
  if (free.empty()) {
    range.ResumeAfter(*locked, direction);
    return VisitWhenFree(*locked, visit);
  }
  ABSL_RETURN_IF_ERROR(store_.Walk(free, visit, direction, no_new_lock));
  if (free.empty()) {
    range.ResumeAt(*locked, direction);
  } else if (forward) {
    range.begin = std::move(free.begin);
  } else {
    range.end = std::move(free.end);
  }
  return absl::OkStatus();
}

absl::Status Region::VisitWhenFree(const std::string& key, storage::Store::WalkVisitor visit) {
  Get get;
  get.key.stored = key;
  Request read{.commands = {std::move(get)}};
  CallOn(*this, read);
  ABSL_RETURN_IF_ERROR(read.status);
  const Result& result = read.results.front();
  if (result.found) visit(key, {result.value, result.deadline});
  return absl::OkStatus();
}

void Region::RaiseFloorThen(Finished next) {
  auto raise = std::make_unique<Request>();
  raise->commands.emplace_back(RaiseFloor());
  const std::span batch(raise.get(), 1);
  writes_.Add(batch, [raise = std::move(raise), next = std::move(next)](size_t) mutable {
    next(raise->status);
  });
}

}  // namespace ebbkv::kv
