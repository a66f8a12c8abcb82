#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "kv/command.h"
#include "redis/call.h"

namespace ebbkv::redis {

// The four ways to give a deadline.
struct TimeForm {
  int64_t unit_millis;
  kv::Expiry::Kind kind;
};
inline constexpr TimeForm kEx{1000, kv::Expiry::Kind::kAfter};
inline constexpr TimeForm kPx{1, kv::Expiry::Kind::kAfter};
inline constexpr TimeForm kExAt{1000, kv::Expiry::Kind::kAt};
inline constexpr TimeForm kPxAt{1, kv::Expiry::Kind::kAt};

// Any integer that does not overflow, as EXPIRE takes.
absl::StatusOr<kv::Expiry> ParseExpiry(const Call& call, size_t index, TimeForm form);
// A positive one, as SET takes.
absl::StatusOr<kv::Expiry> ParsePositiveExpiry(const Call& call, size_t index, TimeForm form);

// The options of SET and of the commands that take some of them.
struct SetOptions {
  enum Allowed : uint8_t { kNxXx = 1, kIfEq = 2, kGet = 4, kKeepTtl = 8, kPersist = 16 };

  // Parses the arguments from `first` on. The four deadline options are always allowed.
  static absl::StatusOr<SetOptions> Parse(const Call& call, size_t first, int allowed);

  kv::When when = kv::When::kAlways;
  std::string expected;
  bool get = false;
  std::optional<kv::Expiry> expiry;
};

}  // namespace ebbkv::redis
