#include "redis/set_options.h"

#include <array>

#include "absl/status/status_macros.h"

namespace ebbkv::redis {
namespace {

struct TimeOption {
  std::string_view word;
  int needs;  // A SetOptions::Allowed, or 0.
  TimeForm form;

  bool takes_number() const { return form.unit_millis != 0; }
};

constexpr auto kTimeOptions = std::to_array<TimeOption>({
    {"ex", 0, kEx},
    {"px", 0, kPx},
    {"exat", 0, kExAt},
    {"pxat", 0, kPxAt},
    {"keepttl", SetOptions::kKeepTtl, {0, kv::Expiry::Kind::kKeep}},
    {"persist", SetOptions::kPersist, {0, kv::Expiry::Kind::kNever}},
});

struct Condition {
  std::string_view word;
  int needs;
  kv::When when;
};

constexpr auto kConditions = std::to_array<Condition>({
    {"nx", SetOptions::kNxXx, kv::When::kAbsent},
    {"xx", SetOptions::kNxXx, kv::When::kPresent},
    {"ifeq", SetOptions::kIfEq, kv::When::kEqual},
});

// The allowed option that an argument names, or null.
template <typename Option, size_t kSize>
const Option* Find(const std::array<Option, kSize>& options, const Call& call, size_t index,
                   int allowed) {
  for (const Option& option : options) {
    if ((allowed & option.needs) == option.needs && call.Is(index, option.word)) return &option;
  }
  return nullptr;
}

absl::StatusOr<kv::Expiry> ExpiryOf(const TimeOption& option, const Call& call, size_t index) {
  if (!option.takes_number()) return kv::Expiry{option.form.kind};
  if (index == call.args.size()) return SyntaxError();
  return ParsePositiveExpiry(call, index, option.form);
}

}  // namespace

absl::StatusOr<kv::Expiry> ParseExpiry(const Call& call, size_t index, TimeForm form) {
  ABSL_ASSIGN_OR_RETURN(const int64_t number, call.Integer(index));
  kv::Expiry expiry{form.kind};
  if (__builtin_mul_overflow(number, form.unit_millis, &expiry.millis)) {
    return RefusalError(kv::Refusal::kDeadlineOverflow, call.name);
  }
  return expiry;
}

absl::StatusOr<kv::Expiry> ParsePositiveExpiry(const Call& call, size_t index, TimeForm form) {
  ABSL_ASSIGN_OR_RETURN(const kv::Expiry expiry, ParseExpiry(call, index, form));
  if (expiry.millis <= 0) return RefusalError(kv::Refusal::kDeadlineOverflow, call.name);
  return expiry;
}

// An option may be repeated, but not mixed with another of its kind. IFEQ may not be repeated.
absl::StatusOr<SetOptions> SetOptions::Parse(const Call& call, size_t first, int allowed) {
  SetOptions options;
  const TimeOption* time = nullptr;
  size_t time_index = 0;
  for (size_t i = first; i < call.args.size(); ++i) {
    if (const auto* option = Find(kTimeOptions, call, i, allowed)) {
      if (time != nullptr && time != option) return SyntaxError();
      time = option;
      if (option->takes_number()) time_index = ++i;
    } else if (const auto* condition = Find(kConditions, call, i, allowed)) {
      const bool compares = condition->when == kv::When::kEqual;
      const bool repeats = options.when == condition->when && !compares;
      const bool conflicts = options.when != kv::When::kAlways && !repeats;
      if (conflicts || (compares && i + 1 == call.args.size())) return SyntaxError();
      options.when = condition->when;
      if (compares) options.expected = call.Take(++i);
    } else if ((allowed & kGet) != 0 && call.Is(i, "get")) {
      options.get = true;
    } else {
      return SyntaxError();
    }
  }

  if (time != nullptr) {
    ABSL_ASSIGN_OR_RETURN(options.expiry, ExpiryOf(*time, call, time_index));
  }
  return options;
}

}  // namespace ebbkv::redis
