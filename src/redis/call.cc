#include "redis/call.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/numbers.h"
#include "base/units.h"

namespace ebbkv::redis {

kv::Keyspace DatabaseKeyspace(int database) {
  return database == 0 ? kv::Keyspace::RawV1() : kv::Keyspace::RawV2(database);
}

bool Call::Is(size_t index, std::string_view word) const {
  return absl::EqualsIgnoreCase(args[index], word);
}

absl::StatusOr<int64_t> Call::Integer(size_t index) const {
  if (const auto number = ParseInteger(args[index])) return *number;
  return RefusalError(kv::Refusal::kNotAnInteger, name);
}

absl::StatusOr<int> Call::Database(size_t index) const {
  ABSL_ASSIGN_OR_RETURN(const int64_t database, Integer(index));
  if (!std::in_range<int32_t>(database)) {
    return Error("value is out of range, value must between -2147483648 and 2147483647");
  }
  if (database < 0 || database >= kDatabases) return Error("DB index is out of range");
  return static_cast<int>(database);
}

std::string_view Excerpt(std::string_view text, size_t max) {
  return text.substr(0, std::min(max, text.find('\0')));
}

absl::Status Error(std::string_view message) {
  return absl::InvalidArgumentError(absl::StrCat("ERR ", message));
}

absl::Status SyntaxError() { return Error("syntax error"); }

absl::Status ArityError(std::string_view command) {
  return Error(absl::StrCat("wrong number of arguments for '", command, "' command"));
}

absl::Status RefusalError(kv::Refusal refusal, std::string_view command) {
  switch (refusal) {
    case kv::Refusal::kNone:
      return absl::OkStatus();
    case kv::Refusal::kDeadlineOverflow:
      return Error(absl::StrCat("invalid expire time in '", command, "' command"));
    case kv::Refusal::kNotAnInteger:
      return Error("value is not an integer or out of range");
    case kv::Refusal::kIntegerOverflow:
      return Error("increment or decrement would overflow");
    case kv::Refusal::kNotAFloat:
      return Error("value is not a valid float");
    case kv::Refusal::kFloatOverflow:
      return Error("increment would produce NaN or Infinity");
    case kv::Refusal::kValueTooLarge:
      return Error(absl::StrCat("string exceeds maximum allowed size (the limit is ",
                                FormatBytes(kMaxValueBytes), ")"));
  }
  std::unreachable();
}

void ReplyOk(const Outcome&, Reply& reply) { reply.Ok(); }

void ReplyValue(const Outcome& outcome, Reply& reply) {
  outcome.result().found ? reply.Bulk(outcome.result().value) : reply.Null();
}

void ReplyNumber(const Outcome& outcome, Reply& reply) { reply.Integer(outcome.result().number); }

void ReplyAppliedCount(const Outcome& outcome, Reply& reply) {
  reply.Integer(std::ranges::count_if(outcome.results, &kv::Result::applied));
}

Formatter ReplyError(const absl::Status& error) {
  return [error](const Outcome&, Reply& reply) { reply.Error(error.message()); };
}

PendingReply PendingReply::From(absl::FunctionRef<Handled(const Call&)> handler, const Call& call) {
  auto& commands = call.request.commands;
  const size_t first = commands.size();
  Handled handled = handler(call);
  for (size_t i = first; handled.ok() && i < commands.size(); ++i) {
    if (const absl::Status limits = kv::CheckLimits(commands[i]); !limits.ok()) {
      handled = Error(limits.message());
    }
  }
  if (!handled.ok()) {
    commands.erase(commands.begin() + first, commands.end());
    handled = ReplyError(handled.status());
  }
  return {call.name, *std::move(handled), commands.size() - first, call.client.protocol};
}

void PendingReply::Write(const Outcome& outcome, Reply& reply) {
  // Only commands that consist of one kv command can be refused. EXEC words its parts' refusals.
  if (kv_commands == 1 && name != "exec" && outcome.result().refusal != kv::Refusal::kNone) {
    reply.Error(RefusalError(outcome.result().refusal, name).message());
    return;
  }
  Reply own = reply.As(protocol);
  format(outcome, own);
}

}  // namespace ebbkv::redis
