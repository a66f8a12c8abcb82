#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/time.h"
#include "kv/key.h"

// What is stored for a request that spans regions, while it is under way. The protocol is in
// docs/replication.md.
namespace ebbkv::kv {

// One attempt at such a request. It has happened if, and only if, its decision was stored before
// `expires`. A lock's value is its claim.
struct Claim {
  static absl::StatusOr<Claim> Decode(std::string_view bytes);
  std::string Encode() const;

  Key decision;  // No other claim has it.
  Time expires;
};

// A locked key, as the region that evaluates the request sees it.
struct Loan {
  Key key;
  bool exists = false;
  bool changed = false;  // By the request.
  int64_t size = 0;
  std::string value;  // Empty if the request neither needs it nor has changed it.
  Deadline deadline;
};

// All that is left to do in other regions, once a request has happened.
struct Decision {
  static absl::StatusOr<Decision> Decode(std::string_view bytes);
  // Decodes only `expires`.
  static Time ExpiryOf(std::string_view bytes);
  std::string Encode() const;

  Time expires;             // Of its claim.
  Time at;                  // When the request was evaluated.
  std::vector<Loan> loans;  // In order of their keys. Those that did not change keep only the key.
};

// Null if there is none. `loans` are in order of their keys.
auto* FindLoan(auto& loans, std::string_view stored_key) {
  const auto found = std::ranges::lower_bound(
      loans, stored_key, {}, [](const Loan& loan) -> std::string_view { return loan.key.stored; });
  return found != loans.end() && found->key.stored == stored_key ? &*found : nullptr;
}

}  // namespace ebbkv::kv
