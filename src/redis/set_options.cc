#include "redis/set_options.h"

#include <algorithm>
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
    const auto is = [&](std::string_view word, int needs) {
      return (allowed & needs) == needs && call.Is(i, word);
    };
    const bool has_next = i + 1 < call.args.size();
    const auto* option =
        std::ranges::find_if(kTimeOptions, [&](const auto& o) { return is(o.word, o.needs); });

    if (option != kTimeOptions.end()) {
      if ((time != nullptr && time != option) || (option->takes_number() && !has_next))
        return SyntaxError();
      time = option;
      if (option->takes_number()) time_index = ++i;
    } else if (is("nx", kNxXx) || is("xx", kNxXx)) {
      const kv::When when = call.Is(i, "nx") ? kv::When::kAbsent : kv::When::kPresent;
      if (options.when != kv::When::kAlways && options.when != when) return SyntaxError();
      options.when = when;
    } else if (is("ifeq", kIfEq) && has_next && options.when == kv::When::kAlways) {
      options.when = kv::When::kEqual;
      options.expected = call.Take(++i);
    } else if (is("get", kGet)) {
      options.get = true;
    } else {
      return SyntaxError();
    }
  }

  if (time == nullptr) return options;
  options.expiry = {time->form.kind};
  if (time->takes_number()) {
    ABSL_ASSIGN_OR_RETURN(options.expiry, ParsePositiveExpiry(call, time_index, time->form));
  }
  return options;
}

}  // namespace ebbkv::redis
