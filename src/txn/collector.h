#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/container/btree_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "txn/courier.h"
#include "txn/resolver.h"

namespace ebbkv::txn {

// What the cluster stores about its safe point.
struct Ledger {
  // Keeps the safe point from passing `at`.
  struct Hold {
    Stamp at;
    Time until;
  };

  static absl::StatusOr<Ledger> Decode(std::string_view bytes);
  std::string Encode() const;

  // The lowest hold, or else the end of time.
  Stamp Limit() const;

  Stamp safe_point;
  // No transaction that commits by this has a lock left, so no one needs to know its outcome.
  Stamp cleared;
  absl::btree_map<std::string, Hold> holds;
};

// Raises the cluster's safe point. Any node may, and the ledger keeps them in step. Its methods
// wait, and give the ledger as they have left it, without the holds that have ended. Thread-safe.
class Collector {
 public:
  static constexpr size_t kMaxHolds = 1000;
  static constexpr size_t kMaxNameBytes = 256;

  // Both must outlive it.
  Collector(Courier& courier, Resolver& resolver) : courier_(courier), resolver_(resolver) {}

  absl::StatusOr<Ledger> Read();
  // Raises it as near to `target` as the holds and the present allow. The transactions that started
  // before that are ended. The caller passes the result on to its store.
  absl::StatusOr<Ledger> Advance(Stamp target);
  // Replaces the hold of that name. Without `at`, the safe point stays where it is. OutOfRange if
  // it has passed `at`.
  absl::StatusOr<Ledger> Hold(const std::string& name, std::optional<Stamp> at, Millis duration);
  // NotFound if there is no such hold.
  absl::StatusOr<Ledger> Release(const std::string& name);

 private:
  // `change` is given the ledger and a new timestamp, again if another node has come between.
  absl::StatusOr<Ledger> Update(absl::FunctionRef<absl::Status(Ledger&, Stamp now)> change);

  Courier& courier_;
  Resolver& resolver_;
};

}  // namespace ebbkv::txn
