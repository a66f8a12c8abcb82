#pragma once

#include <future>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "support/node_test.h"
#include "txn/service.h"

namespace ebbkv::txn {

using mvcc::Fate;
using Op = mvcc::Mutation::Op;
using Why = mvcc::Fault::Kind;

inline std::string Key(std::string_view name) { return kv::Keyspace::TxnV1().StoredKey(name); }

// Such as "a=1 b:locked". A key that is not found is left out.
inline std::string Shown(const Reply& reply) {
  std::vector<std::string> rows;
  for (const mvcc::Row& row : reply.rows) {
    if (row.lock) rows.push_back(absl::StrCat(row.key.substr(1), ":locked"));
    if (row.found) rows.push_back(absl::StrCat(row.key.substr(1), "=", row.value));
  }
  return absl::StrJoin(rows, " ");
}

inline std::optional<Why> FaultOf(const Reply& reply) {
  return reply.faults.empty() ? std::nullopt : std::optional(reply.faults.front().kind);
}

// A NodeTest with transactions, whose waits and collection move only when told to.
class TxnTest : public NodeTest {
 protected:
  static constexpr Millis kHistory = 1min;
  static constexpr Millis kLockTtl = 3s;

  Service& service() {
    if (service_ == nullptr) {
      placement_ = ValueOrDie(placement::Placement::Open(node()));
      service_ = std::make_unique<Service>(node(), *placement_, kHistory);
      clock.Advance(1ms);  // A new oracle starts after the floor's millisecond.
    }
    return *service_;
  }

  void LosePower() {
    service_.reset();
    placement_.reset();
    Restart(Crash::kPowerLoss);
  }

  Stamp Now() { return ValueOrDie(service().courier().TakeTimestamp()); }

  std::future<absl::StatusOr<Reply>> Begin(mvcc::Command step, Millis wait = 0ms) {
    std::promise<absl::StatusOr<Reply>> promise;
    auto reply = promise.get_future();
    service().Send(std::move(step), {wait}, [promise = std::move(promise)](auto answer) mutable {
      promise.set_value(std::move(answer));
    });
    return reply;
  }
  absl::StatusOr<Reply> Try(mvcc::Command step) { return Begin(std::move(step)).get(); }
  Reply Do(mvcc::Command step) { return ValueOrDie(Try(std::move(step))); }

  // The first key is the primary.
  static mvcc::Prewrite Puts(Stamp start, const std::vector<std::string>& names,
                             const std::string& value) {
    mvcc::Prewrite prewrite{{.start = start, .primary = Key(names.front()), .ttl = kLockTtl}};
    for (const std::string& name : names) {
      prewrite.mutations.push_back({Key(name), Op::kPut, value});
    }
    return prewrite;
  }

  static mvcc::Acquire Locks(Stamp start, const std::string& name) {
    return {{.start = start, .primary = Key(name), .ttl = kLockTtl, .for_update = start},
            {{Key(name)}}};
  }

  // In two phases. Gives the commit.
  Stamp Commit(const mvcc::Prewrite& prewrite) {
    CHECK(Do(prewrite).faults.empty());
    mvcc::Commit commit{prewrite.lock.start, Now()};
    for (const mvcc::Mutation& mutation : prewrite.mutations) commit.keys.push_back(mutation.key);
    CHECK(Do(commit).faults.empty());
    return commit.commit;
  }

  Stamp Put(const std::string& name, const std::string& value, Millis ttl = 0ms) {
    mvcc::Prewrite prewrite = Puts(Now(), {name}, value);
    prewrite.lock.value_ttl = ttl;
    return Commit(prewrite);
  }

  Stamp Apply(Op op, const std::string& name) {
    mvcc::Prewrite prewrite = Puts(Now(), {name}, "");
    prewrite.mutations.front().op = op;
    return Commit(prewrite);
  }

  std::string Get(const std::string& name, Stamp at) {
    return Shown(Do(mvcc::Read{{at}, {Key(name)}}));
  }
  std::string All(Stamp at) {
    return Shown(Do(mvcc::Scan{{at}, kv::Keyspace::TxnV1().Range(), 1000}));
  }

 private:
  std::unique_ptr<placement::Placement> placement_;
  std::unique_ptr<Service> service_;
};

}  // namespace ebbkv::txn
