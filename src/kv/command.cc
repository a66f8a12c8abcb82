#include "kv/command.h"

#include <algorithm>

#include "absl/functional/overload.h"
#include "absl/status/status_macros.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "base/units.h"
#include "kv/footprint.h"

namespace ebbkv::kv {
namespace {

absl::Status CheckSize(std::string_view what, std::string_view bytes, int64_t limit) {
  if (std::ssize(bytes) <= limit) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("a ", what, " of ", bytes.size(),
                                                 " bytes is over the limit of ", FormatBytes(limit),
                                                 "; use a shorter ", what));
}

absl::Status CheckKey(const Key& key) {
  if (Keyspace::IsDecision(key.stored)) return absl::OkStatus();  // It extends a client's key.
  return CheckSize("key", Keyspace::ClientKey(key.stored), kMaxKeyBytes);
}
absl::Status CheckValue(std::string_view value) {
  return CheckSize("value", value, kMaxValueBytes);
}

template <typename AnyCommand>
absl::Status Check(const AnyCommand& command) {
  if constexpr (requires { command.key; }) ABSL_RETURN_IF_ERROR(CheckKey(command.key));
  if constexpr (requires { command.value; }) ABSL_RETURN_IF_ERROR(CheckValue(command.value));
  return absl::OkStatus();
}

// A standby is given whole versions, which have a header.
absl::Status Check(const Put& command) {
  ABSL_RETURN_IF_ERROR(CheckKey(command.key));
  return mvcc::IsKey(command.key.stored) ? absl::OkStatus() : CheckValue(command.value);
}

absl::Status Check(const PutAll& command) {
  for (const auto& [key, value] : command.pairs) {
    ABSL_RETURN_IF_ERROR(CheckKey(key));
    ABSL_RETURN_IF_ERROR(CheckValue(value));
  }
  return absl::OkStatus();
}

absl::Status Check(const Copy& command) {
  ABSL_RETURN_IF_ERROR(CheckKey(command.from));
  return CheckKey(command.to);
}

// A region's start may be longer than a client's key.
absl::Status Check(const RaiseFloor&) { return absl::OkStatus(); }

absl::Status Check(const Versioned& command) {
  // As in TiKV, a key that is too large to write is simply not found.
  if (mvcc::IsReadOnly(*command.step)) return absl::OkStatus();
  absl::Status status;
  mvcc::AllKeys(*command.step, [&](std::string_view key) {
    status = CheckSize("key", Keyspace::ClientKey(key), kMaxKeyBytes);
    return status.ok();
  });
  return status;
}

absl::Status Check(const Scan& command) {
  return command.pattern ? CheckSize("pattern", *command.pattern, 2 * kMaxKeyBytes)
                         : absl::OkStatus();
}

// A failure of the disk is Unavailable too.
constexpr std::string_view kLeaderlessMark = "ebbkv.Leaderless";
constexpr std::string_view kNoKey(&storage::kMetadataClass, 1);

template <typename AnyCommand>
std::string_view FirstKeyOf(const AnyCommand& command) {
  if constexpr (requires { command.range; }) return command.range.begin;
  if constexpr (requires { command.key; }) return command.key.stored;
  if constexpr (requires { command.from; }) return command.from.stored;
  if constexpr (requires { command.step; }) return mvcc::FirstKey(*command.step);
  if constexpr (requires { command.pairs; }) {
    if (!command.pairs.empty()) return command.pairs.front().first.stored;
  }
  return "";
}

template <typename... Kinds>
bool IsOneOf(const Command& command) {
  return (std::holds_alternative<Kinds>(command) || ...);
}

}  // namespace

KeyRange* RangeOf(Command& command) {
  const auto range_of = [](auto& any) -> KeyRange* {
    if constexpr (requires { any.range; }) return &any.range;
    return nullptr;
  };
  return std::visit(range_of, command);
}

std::string_view FirstKey(const Command& command) {
  const std::string_view key = std::visit([](const auto& any) { return FirstKeyOf(any); }, command);
  return key.empty() ? kNoKey : key;
}

std::string_view FirstKey(const Request& request) {
  if (!request.commands.empty()) return FirstKey(request.commands.front());
  return request.guards.empty() ? kNoKey : request.guards.front().key.stored;
}

absl::Status Leaderless(std::string_view message) {
  absl::Status status = absl::UnavailableError(message);
  status.SetPayload(kLeaderlessMark, absl::Cord());
  return status;
}

bool IsLeaderless(const absl::Status& status) {
  return status.GetPayload(kLeaderlessMark).has_value();
}

absl::Status Locked() {
  return absl::DeadlineExceededError(
      "a key is held by a request across regions that has not ended in time, so nothing was done; "
      "try again, and see `ebbkv status`");
}

bool IsReadOnly(const Request& request) {
  if (const mvcc::Command* step = StepOf(request)) return mvcc::IsReadOnly(*step);
  return std::ranges::all_of(
      request.commands,
      IsOneOf<Get, Scan, Count, RandomKey, Watch, RaiseFloor, Mark, Digest, Seal, ReadChanges>);
}

bool IsWithin(const KeyRange& range, std::span<const KeyRange> ranges) {
  return range.empty() || std::ranges::any_of(ranges, [&](const KeyRange& outer) {
           return outer.begin <= range.begin && range.end <= outer.end;
         });
}

bool IsWithin(const Request& request, std::span<const KeyRange> ranges) {
  const auto has_key = [&](std::string_view key) {
    return std::ranges::any_of(ranges, [&](const KeyRange& range) { return range.Contains(key); });
  };
  const auto has_range = [&](const KeyRange& range) { return IsWithin(range, ranges); };
  return AllTouched(request, absl::Overload{has_key, has_range});
}

absl::Status CheckLimits(const Command& command) {
  return std::visit([](const auto& any) { return Check(any); }, command);
}

}  // namespace ebbkv::kv
