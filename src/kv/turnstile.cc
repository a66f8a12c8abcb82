#include "kv/turnstile.h"

#include <algorithm>
#include <optional>

#include "absl/functional/overload.h"
#include "kv/footprint.h"

namespace ebbkv::kv {

Turnstile::Verdict Turnstile::Judge(const Request& request, Time now) const {
  const auto* lock = Opening<Lock>(request);
  const auto* decide = Opening<Decide>(request);
  if (lock != nullptr && now + kTimeToDecide >= lock->claim.expires) return Verdict::kRefuse;
  // The entry that tells a resolver of no decision raises the floor, and so `now`, this far.
  if (decide != nullptr && now >= decide->expires) return Verdict::kRefuse;
  if (HasPassed(request.expires, now)) return Verdict::kRefuse;
  if (locks_.empty() || Opening<Unlock>(request) != nullptr) return Verdict::kGo;

  std::optional<Time> due;
  const bool is_free = AllTouched(request, [&](const auto& part) {
    due = locks_.HeldUntil(part);
    return !due;
  });
  const auto is_wanted = [&](const Command& command) { return IsWanted(FirstKey(command)); };
  if (is_free && (lock == nullptr || std::ranges::none_of(request.commands, is_wanted))) {
    return Verdict::kGo;
  }
  const bool waits = lock != nullptr ? lock->waits : Opening<Ingest>(request) == nullptr;
  if (!waits || (due && now >= *due + kOverduePatience)) {
    return Verdict::kRefuse;
  }
  return Verdict::kWait;
}

bool Turnstile::IsWanted(std::string_view key) const {
  return wanted_keys_.contains(key) ||
         std::ranges::any_of(wanted_ranges_,
                             [&](const KeyRange* range) { return range->Contains(key); });
}

void Turnstile::Enlist(const Request& request) {
  const auto want_key = [&](std::string_view key) {
    wanted_keys_.insert(key);
    return true;
  };
  const auto want_range = [&](const KeyRange& range) {
    wanted_ranges_.push_back(&range);
    return true;
  };
  AllTouched(request, absl::Overload{want_key, want_range});
}

void Turnstile::Reset() {
  wanted_keys_.clear();
  wanted_ranges_.clear();
}

}  // namespace ebbkv::kv
