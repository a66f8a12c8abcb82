#include <array>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "redis/command_table.h"
#include "redis/set_options.h"

namespace ebbkv::redis {
namespace {

template <TimeForm kForm>
Handled Expire(const Call& call) {
  kv::Expire expire{call.Key(1)};
  for (size_t i = 3; i < call.args.size(); ++i) {
    if (call.Is(i, "nx")) {
      expire.if_permanent = true;
    } else if (call.Is(i, "xx")) {
      expire.if_expiring = true;
    } else if (call.Is(i, "gt")) {
      expire.if_later = true;
    } else if (call.Is(i, "lt")) {
      expire.if_sooner = true;
    } else {
      return Error(absl::StrCat("Unsupported option ", Excerpt(call.args[i])));
    }
  }
  if (expire.if_permanent && (expire.if_expiring || expire.if_later || expire.if_sooner)) {
    return Error("NX and XX, GT or LT options at the same time are not compatible");
  }
  if (expire.if_later && expire.if_sooner) {
    return Error("GT and LT options at the same time are not compatible");
  }
  ABSL_ASSIGN_OR_RETURN(expire.expiry, ParseExpiry(call, 2, kForm));
  call.Add(std::move(expire));
  return ReplyAppliedCount;
}

Handled Persist(const Call& call) {
  call.Add(kv::Expire{.key = call.Key(1), .if_expiring = true});
  return ReplyAppliedCount;
}

template <TimeForm kForm>
Handled ReadDeadline(const Call& call) {
  call.Add(kv::Get{.key = call.Key(1), .with_value = false});
  return [](const Outcome& outcome, Reply& reply) {
    const kv::Result& result = outcome.result();
    if (!result.deadline) {
      reply.Integer(result.found ? -1 : -2);
      return;
    }
    const Time origin = kForm.kind == kv::Expiry::Kind::kAfter ? outcome.now : Time();
    const int64_t millis = (*result.deadline - origin).count();
    const bool rounds_up = millis % kForm.unit_millis * 2 >= kForm.unit_millis;
    reply.Integer(millis / kForm.unit_millis + (rounds_up ? 1 : 0));
  };
}

using enum CommandSpec::Flag;

constexpr auto kExpiryCommands = std::to_array<CommandSpec>({
    {"expire", -3, kWrite, kOneKey, Expire<kEx>, "Sets a TTL in seconds."},
    {"expireat", -3, kWrite, kOneKey, Expire<kExAt>, "Sets a deadline in Unix seconds."},
    {"expiretime", 2, kRead, kOneKey, ReadDeadline<kExAt>, "Gives the deadline in Unix seconds."},
    {"persist", 2, kWrite, kOneKey, Persist, "Removes the deadline."},
    {"pexpire", -3, kWrite, kOneKey, Expire<kPx>, "Sets a TTL in milliseconds."},
    {"pexpireat", -3, kWrite, kOneKey, Expire<kPxAt>, "Sets a deadline in Unix milliseconds."},
    {"pexpiretime", 2, kRead, kOneKey, ReadDeadline<kPxAt>, "EXPIRETIME in milliseconds."},
    {"pttl", 2, kRead, kOneKey, ReadDeadline<kPx>, "Gives the milliseconds left."},
    {"ttl", 2, kRead, kOneKey, ReadDeadline<kEx>, "Gives the seconds left."},
});

}  // namespace

std::span<const CommandSpec> ExpiryCommands() { return kExpiryCommands; }

}  // namespace ebbkv::redis
