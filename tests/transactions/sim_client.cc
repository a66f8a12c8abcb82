#include "transactions/sim_client.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace ebbkv::txn {
namespace {

using mvcc::Fate;
using mvcc::Fault;

constexpr Millis kClientLockTtl{700};
constexpr int kClientTries = 30;

std::string Versioned(std::string_view raw_key) {
  return kv::Keyspace::TxnV1().StoredKey(kv::Keyspace::ClientKey(raw_key));
}

txn::Links LinksOf(TxnStage& stage, SimRouter& router) {
  const auto take = [&router](placement::TimestampOracle::Taken taken) {
    const auto kept = std::make_shared<placement::TimestampOracle::Taken>(std::move(taken));
    router.Send({.commands = {kv::TakeStamps{{kv::Keyspace::Metadata(), "timestamp"}, 1}}},
                [kept](const kv::Request& answer) {
                  answer.status.ok() ? (*kept)(Stamp(answer.results[0].number))
                                     : (*kept)(answer.status);
                });
  };
  const auto end_of_region = [&sim = stage.sim](std::string_view key) {
    const kv::Key stored = cluster::KeyOf(key);
    const std::vector<cluster::NodeId> servers = sim.Servers(stored);
    if (servers.empty()) return absl::StatusOr<std::string>(kv::Leaderless("no leader"));
    return absl::StatusOr<std::string>(
        sim.host(servers[0]).directory().Locate(stored.stored)->region->end());
  };
  const auto await = [&stage](absl::Notification& given) {
    stage.fibers.Await([&] { return given.HasBeenNotified(); });
  };
  return {router, stage.clock, take, [](Stamp) { return true; }, end_of_region, await};
}

}  // namespace

TxnStage::TxnStage(cluster::SimCluster& sim, SimRouter& router)
    : sim(sim), courier(LinksOf(*this, router)) {}

void TxnStage::Sleep(Millis duration) {
  fibers.Await([this, end = sim.now + duration] { return sim.now >= end; });
}

void TxnStage::Step() {
  clock.Advance(cluster::SimCluster::kStep);
  courier.waits().Tick();
  fibers.Step();
}

std::optional<Reply> SimClient::Insist(mvcc::Command step) {
  for (int tries = 0; tries < kClientTries; ++tries) {
    std::optional<absl::StatusOr<Reply>> answer;
    stage_.courier.Send(step, {Millis(100)}, [&](auto reply) { answer = std::move(reply); });
    stage_.fibers.Await([&] { return answer.has_value(); });
    if (!answer->ok()) {
      in_doubt_ |= absl::IsUnknown(answer->status()) && mvcc::Decides(step);
      return std::nullopt;
    }
    const std::vector<mvcc::Row> met = LocksToResolve(step, **answer);
    if (met.empty()) return *std::move(*answer);
    auto* read = std::get_if<mvcc::Read>(&step);
    bool resolved = true;
    for (const mvcc::Row& row : met) {
      resolved &= Resolve(row.key, *row.lock, read != nullptr ? &read->snapshot : nullptr);
    }
    if (!resolved) stage_.Sleep(Millis(20));
  }
  return std::nullopt;
}

std::vector<mvcc::Row> SimClient::LocksToResolve(const mvcc::Command& step, const Reply& reply) {
  std::vector<mvcc::Row> met;
  std::ranges::copy_if(reply.rows, std::back_inserter(met),
                       [](const mvcc::Row& row) { return row.lock.has_value(); });
  for (const Fault& fault : reply.faults) {
    if (fault.kind == Fault::Kind::kDeadlock) ++stage_.tally["deadlocks"];
    if (fault.kind != Fault::Kind::kLocked) continue;
    // As in Go's client, a writer does not wait for a younger one, which would foil it anyway.
    if (std::holds_alternative<mvcc::Prewrite>(step) && fault.lock.start > lock_.start) return {};
    met.push_back({.key = fault.key, .lock = fault.lock});
  }
  return met;
}

bool SimClient::Resolve(const std::string& key, const mvcc::Lock& lock, mvcc::Snapshot* snapshot) {
  const auto now = stage_.courier.TakeTimestamp();
  if (!now.ok()) return false;
  const bool pessimistic = lock.kind == mvcc::Lock::Kind::kPessimistic;
  auto fate =
      stage_.courier.Call(mvcc::CheckPrimary{.start = lock.start,
                                             .primary = lock.primary,
                                             .now = *now,
                                             .reader = snapshot ? snapshot->at : Stamp(),
                                             .roll_back_if_missing = lock.HasExpiredBy(*now),
                                             .for_pessimistic = pessimistic});
  if (fate.ok() && !fate->rows.empty() && fate->rows[0].lock->async &&
      fate->rows[0].lock->HasExpiredBy(*now)) {
    ++stage_.tally["async transactions finished by others"];
    fate = stage_.resolver.FinishAsync(*fate->rows[0].lock);
  }
  if (!fate.ok() || !fate->faults.empty() || fate->fate == Fate::kOpen) return false;
  if (fate->fate == Fate::kPushed) {
    if (snapshot != nullptr) snapshot->passed.push_back(lock.start);
    return snapshot != nullptr;
  }
  mvcc::Command finish = mvcc::Rollback{lock.start, {key}, /*resolving=*/true};
  if (fate->fate == Fate::kCommitted) finish = mvcc::Commit{lock.start, fate->commit, {key}, true};
  if (pessimistic) finish = mvcc::Release{lock.start, lock.for_update, {key}};
  return stage_.courier.Call(std::move(finish)).ok();
}

std::optional<SimClient::Values> SimClient::Read() {
  Values values;
  for (const std::string& key : keys_) {
    const auto reply = Insist(mvcc::Read{{lock_.start}, {key}});
    if (!reply) return std::nullopt;
    values[key] = reply->rows[0].found ? std::optional(reply->rows[0].value) : std::nullopt;
  }
  return values;
}

std::optional<SimClient::Values> SimClient::Lock() {
  Values values;
  for (const std::string& key : keys_) {
    const auto now = stage_.courier.TakeTimestamp();
    if (!now.ok() || Dies()) return std::nullopt;
    lock_.for_update = *now;
    const auto reply = Insist(mvcc::Acquire{
        .lock = lock_, .wants = {{key}}, .with_values = true, .despite_conflict = true});
    if (!reply || !reply->faults.empty()) return std::nullopt;
    values[key] = reply->rows[0].found ? std::optional(reply->rows[0].value) : std::nullopt;
  }
  return values;
}

// A renewal gives a new value too, since the key may expire between the snapshot and the commit.
void SimClient::Change(const kv::Command& command, const Values& before) {
  const std::string key = Versioned(kv::FirstKey(command));
  std::optional<std::string>& value = values_[key];
  if (const auto* increment = std::get_if<kv::Increment>(&command)) {
    value = std::to_string(std::stoll(value.value_or("0")) + increment->by);
  } else if (const auto* append = std::get_if<kv::Splice>(&command)) {
    value = value.value_or("") + append->bytes;
  } else if (const auto* put = std::get_if<kv::Put>(&command)) {
    value = put->value;
    lock_.value_ttl = Millis(put->expiry.millis);
  } else {
    if (before.begin()->second) value = absl::StrCat("doomed-at-", lock_.start.bits());
    lock_.value_ttl = Millis(std::get<kv::Expire>(command).expiry.millis);
  }
}

Exchange::Outcome SimClient::Run(const std::vector<kv::Command>& commands,
                                 std::vector<std::optional<std::string>>& seen) {
  for (const kv::Command& command : commands) {
    std::string key = Versioned(kv::FirstKey(command));
    if (!std::ranges::contains(keys_, key)) keys_.push_back(std::move(key));
  }
  const auto start = stage_.courier.TakeTimestamp();
  if (!start.ok()) return Exchange::Outcome::kNotDone;
  lock_ = {.start = *start,
           .primary = keys_[0],
           .ttl = kClientLockTtl,
           .min_commit = mvcc::After(*start)};
  const bool writes = !std::holds_alternative<kv::Get>(commands[0]);
  const std::optional<Values> before = writes && stage_.Roll(2) == 0 ? Lock() : Read();
  if (!before) return writes ? GiveUp() : Exchange::Outcome::kNotDone;
  values_ = *before;
  for (const kv::Command& command : commands) {
    writes ? Change(command, *before) : seen.push_back(values_[Versioned(kv::FirstKey(command))]);
  }
  return writes ? Commit() : Exchange::Outcome::kDone;
}

bool SimClient::FindsTheSameAgain() {
  const std::optional<Values> again = Read();
  if (again) ++stage_.tally["snapshots read twice"];
  return !again || again == values_;
}

Exchange::Outcome SimClient::Commit() {
  mvcc::Prewrite all{.lock = lock_, .one_phase = true};
  for (const auto& [key, value] : values_) {
    using Op = mvcc::Mutation::Op;
    all.mutations.push_back({key, value ? Op::kPut : Op::kDelete, value.value_or(""),
                             mvcc::Belief::kNone, lock_.for_update != Stamp()});
  }
  if (stage_.Roll(3) == 0) {
    // This fails if the keys are in several regions.
    const auto reply = Insist(all);
    if (reply && reply->fate == Fate::kCommitted) {
      ++stage_.tally["one-phase commits"];
      return Exchange::Outcome::kDone;
    }
    if (reply || in_doubt_) return GiveUp();
  }

  bool async = stage_.Roll(2) == 0;
  Stamp commit;
  std::ranges::shuffle(all.mutations, stage_.sim.random);
  for (const mvcc::Mutation& mutation : all.mutations) {
    mvcc::Prewrite one{lock_, {mutation}};
    one.lock.async = async;
    if (async) one.lock.secondaries.assign(keys_.begin() + 1, keys_.end());
    if (stage_.Roll(20) == 0) one.max_commit = lock_.start;
    const auto reply = Dies() ? std::nullopt : Insist(one);
    if (!reply || !reply->faults.empty()) return GiveUp();
    async &= reply->min_commit != Stamp();
    commit = std::max(commit, reply->min_commit);
  }
  if (!async) commit = CommitPrimary();
  if (commit == Stamp()) return GiveUp();
  ++stage_.tally[async ? "async commits" : "two-phase commits"];
  CommitAll(commit);
  return Exchange::Outcome::kDone;
}

Stamp SimClient::CommitPrimary() {
  for (int tries = 0; tries < kClientTries; ++tries) {
    const auto now = stage_.courier.TakeTimestamp();
    if (!now.ok() || Dies()) break;
    const auto reply = Insist(mvcc::Commit{lock_.start, *now, {keys_[0]}});
    if (reply && reply->faults.empty()) return *now;
    if (!reply || reply->faults[0].kind != Fault::Kind::kCommitTooEarly) break;
  }
  return {};
}

void SimClient::CommitAll(Stamp commit) {
  for (const std::string& key : keys_) {
    if (stage_.clients_die && stage_.Roll(10) == 0) return;
    stage_.courier.Send(mvcc::Commit{lock_.start, commit, {key}}, {}, [](const auto& reply) {
      EXPECT_TRUE(!reply.ok() || reply->faults.empty()) << "a committed key was rolled back";
    });
  }
}

Exchange::Outcome SimClient::GiveUp() {
  if (in_doubt_) return Exchange::Outcome::kUnknown;
  for (const std::string& key : keys_) {
    if (Dies()) break;
    stage_.courier.Send(mvcc::Rollback{lock_.start, {key}}, {}, [](const auto&) {});
  }
  return Exchange::Outcome::kNotDone;
}

}  // namespace ebbkv::txn
