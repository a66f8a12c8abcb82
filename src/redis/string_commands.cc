#include <algorithm>
#include <array>
#include <limits>

#include "absl/status/status_macros.h"
#include "base/numbers.h"
#include "redis/command_table.h"
#include "redis/set_options.h"

namespace ebbkv::redis {
namespace {

Handled Get(const Call& call) {
  call.Add(kv::Get{call.Key(1)});
  return ReplyValue;
}

Handled MultiGet(const Call& call) {
  for (size_t i = 1; i < call.args.size(); ++i) call.Add(kv::Get{call.Key(i)});
  return [](const Outcome& outcome, Reply& reply) {
    reply.Array(outcome.results.size());
    for (const kv::Result& result : outcome.results) {
      result.found ? reply.Bulk(result.value) : reply.Null();
    }
  };
}

Handled Length(const Call& call) {
  call.Add(kv::Get{.key = call.Key(1), .with_value = false});
  return ReplyNumber;
}

// Both ends are included, and negative ones count from the end.
std::string_view Slice(std::string_view value, int64_t first, int64_t last) {
  if (last < first && first < 0) return "";
  const auto position = [&](int64_t index) {
    return static_cast<size_t>(index < 0 ? std::max<int64_t>(0, std::ssize(value) + index) : index);
  };
  const std::string_view head = value.substr(0, position(last) + 1);
  return head.substr(std::min(position(first), head.size()));
}

Handled GetRange(const Call& call) {
  ABSL_ASSIGN_OR_RETURN(const int64_t first, call.Integer(2));
  ABSL_ASSIGN_OR_RETURN(const int64_t last, call.Integer(3));
  call.Add(kv::Get{call.Key(1)});
  return [=](const Outcome& outcome, Reply& reply) {
    reply.Bulk(Slice(outcome.result().value, first, last));
  };
}

Handled GetAndDelete(const Call& call) {
  call.Add(kv::Delete{.key = call.Key(1), .with_old_value = true});
  return ReplyValue;
}

Handled GetAndExpire(const Call& call) {
  ABSL_ASSIGN_OR_RETURN(const SetOptions options, SetOptions::Parse(call, 2, SetOptions::kPersist));
  if (!options.expiry) return Get(call);
  call.Add(kv::Expire{.key = call.Key(1),
                      .expiry = *options.expiry,
                      .if_expiring = options.expiry->kind == kv::Expiry::Kind::kNever,
                      .with_old_value = true});
  return ReplyValue;
}

Handled Set(const Call& call) {
  constexpr int kAllowed =
      SetOptions::kNxXx | SetOptions::kIfEq | SetOptions::kGet | SetOptions::kKeepTtl;
  ABSL_ASSIGN_OR_RETURN(SetOptions options, SetOptions::Parse(call, 3, kAllowed));
  call.Add(kv::Put{.key = call.Key(1),
                   .value = call.Take(2),
                   .expiry = options.expiry.value_or(kv::Expiry()),
                   .when = options.when,
                   .with_old_value = options.get,
                   .expected = std::move(options.expected)});
  if (options.get) return ReplyValue;
  return [](const Outcome& outcome, Reply& reply) {
    outcome.result().applied ? reply.Ok() : reply.Null();
  };
}

template <TimeForm kForm>
Handled SetWithTtl(const Call& call) {
  ABSL_ASSIGN_OR_RETURN(const kv::Expiry expiry, ParsePositiveExpiry(call, 2, kForm));
  call.Add(kv::Put{call.Key(1), call.Take(3), expiry});
  return ReplyOk;
}

Handled SetIfAbsent(const Call& call) {
  call.Add(kv::Put{.key = call.Key(1), .value = call.Take(2), .when = kv::When::kAbsent});
  return ReplyAppliedCount;
}

Handled GetAndSet(const Call& call) {
  call.Add(kv::Put{.key = call.Key(1), .value = call.Take(2), .with_old_value = true});
  return ReplyValue;
}

void AddPairs(const Call& call, size_t first, size_t end, kv::When when, kv::Expiry expiry = {}) {
  kv::PutAll put{.expiry = expiry, .when = when};
  for (size_t i = first; i < end; i += 2) put.pairs.emplace_back(call.Key(i), call.Take(i + 1));
  call.Add(std::move(put));
}

template <kv::When kWhen>
Handled MultiSet(const Call& call) {
  if (call.args.size() % 2 == 0) return ArityError(call.name);
  AddPairs(call, 1, call.args.size(), kWhen);
  return kWhen == kv::When::kAlways ? ReplyOk : ReplyAppliedCount;
}

Handled MultiSetWithOptions(const Call& call) {
  const int64_t count = ParseInteger(call.args[1]).value_or(0);
  if (count < 1 || count > std::numeric_limits<int32_t>::max()) {
    return Error("invalid numkeys value or out of range");
  }
  const size_t end = 2 + 2 * static_cast<size_t>(count);
  if (end > call.args.size()) return SyntaxError();
  ABSL_ASSIGN_OR_RETURN(const SetOptions options,
                        SetOptions::Parse(call, end, SetOptions::kNxXx | SetOptions::kKeepTtl));
  AddPairs(call, 2, end, options.when, options.expiry.value_or(kv::Expiry()));
  return ReplyAppliedCount;
}

Handled DeleteIfEqual(const Call& call) {
  call.Add(kv::Delete{.key = call.Key(1), .expected = call.Take(2)});
  return ReplyAppliedCount;
}

Handled Append(const Call& call) {
  call.Add(kv::Splice{call.Key(1), call.Take(2)});
  return ReplyNumber;
}

Handled SetRange(const Call& call) {
  ABSL_ASSIGN_OR_RETURN(const int64_t offset, call.Integer(2));
  if (offset < 0) return Error("offset is out of range");
  if (call.args[3].empty()) return Length(call);
  call.Add(kv::Splice{call.Key(1), call.Take(3), offset});
  return ReplyNumber;
}

template <int kSign>
Handled Increment(const Call& call) {
  ABSL_ASSIGN_OR_RETURN(const int64_t amount, call.args.size() > 2 ? call.Integer(2) : 1);
  if (kSign < 0 && amount == std::numeric_limits<int64_t>::min()) {
    return Error("decrement would overflow");
  }
  call.Add(kv::Increment{call.Key(1), kSign * amount});
  return ReplyNumber;
}

Handled IncrementFloat(const Call& call) {
  const auto amount = ParseFloat(call.args[2]);
  if (!amount) return RefusalError(kv::Refusal::kNotAFloat, call.name);
  call.Add(kv::IncrementFloat{call.Key(1), *amount});
  return [](const Outcome& outcome, Reply& reply) { reply.Bulk(outcome.result().value); };
}

using enum CommandSpec::Flag;
constexpr CommandSpec::Keys kPairs{1, -1, 2};

constexpr auto kStringCommands = std::to_array<CommandSpec>({
    {"append", 3, kWrite, kOneKey, Append, "Adds to the end of a value."},
    {"decr", 2, kWrite, kOneKey, Increment<-1>, "Subtracts one from an integer."},
    {"decrby", 3, kWrite, kOneKey, Increment<-1>, "Subtracts from an integer."},
    {"delifeq", 3, kWrite, kOneKey, DeleteIfEqual, "Deletes a key if it has this value."},
    {"get", 2, kRead, kOneKey, Get, "Reads a value."},
    {"getdel", 2, kWrite, kOneKey, GetAndDelete, "Reads a value and deletes it."},
    {"getex", -2, kWrite, kOneKey, GetAndExpire, "Reads a value and changes its deadline."},
    {"getrange", 4, kRead, kOneKey, GetRange, "Reads part of a value."},
    {"getset", 3, kWrite, kOneKey, GetAndSet, "Writes a value and gives the old one."},
    {"incr", 2, kWrite, kOneKey, Increment<1>, "Adds one to an integer."},
    {"incrby", 3, kWrite, kOneKey, Increment<1>, "Adds to an integer."},
    {"incrbyfloat", 3, kWrite, kOneKey, IncrementFloat, "Adds to a decimal number."},
    {"mget", -2, kRead, kAllKeys, MultiGet, "Reads several values at one time."},
    {"mset", -3, kWrite, kPairs, MultiSet<kv::When::kAlways>, "Writes several values at one time."},
    {"msetex", -4, kWrite | kCountedKeys, {2, -1, 2}, MultiSetWithOptions, "MSET with a deadline."},
    {"msetnx", -3, kWrite, kPairs, MultiSet<kv::When::kAbsent>, "MSET if none of the keys exists."},
    {"psetex", 4, kWrite, kOneKey, SetWithTtl<kPx>, "Writes a value with a TTL in milliseconds."},
    {"set", -3, kWrite, kOneKey, Set, "Writes a value, with a deadline or condition if given."},
    {"setex", 4, kWrite, kOneKey, SetWithTtl<kEx>, "Writes a value with a TTL in seconds."},
    {"setnx", 3, kWrite, kOneKey, SetIfAbsent, "Writes a value if the key does not exist."},
    {"setrange", 4, kWrite, kOneKey, SetRange, "Overwrites part of a value."},
    {"strlen", 2, kRead, kOneKey, Length, "Gives the length of a value."},
    {"substr", 4, kRead, kOneKey, GetRange, "The old name of GETRANGE."},
});

}  // namespace

std::span<const CommandSpec> StringCommands() { return kStringCommands; }

}  // namespace ebbkv::redis
