#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "kv/command.h"
#include "kv/lock_table.h"

namespace ebbkv::kv {

// Says whether locks let a request be evaluated now. No new lock overtakes a request that waits for
// its key, so none starves. Not thread-safe.
class Turnstile {
 public:
  enum class Verdict : uint8_t { kGo, kWait, kRefuse };

  // An overdue lock is resolved well within this, unless its decision's region has no leader.
  static constexpr std::chrono::seconds kOverduePatience{3};
  // No lock is given with less of its claim left. In a long queue, all would be taken in vain.
  static constexpr Millis kTimeToDecide{500};

  // `locks` must outlive it.
  explicit Turnstile(const LockTable& locks) : locks_(locks) {}

  Verdict Judge(const Request& request, Time now) const;
  // Notes a request that waits. It must stay as it is until Reset().
  void Enlist(const Request& request);
  // Forgets who waits.
  void Reset();

 private:
  bool IsWanted(std::string_view key) const;

  const LockTable& locks_;
  absl::flat_hash_set<std::string_view> wanted_keys_;
  std::vector<const KeyRange*> wanted_ranges_;
};

}  // namespace ebbkv::kv
