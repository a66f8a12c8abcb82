#include <algorithm>
#include <array>
#include <charconv>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/glob.h"
#include "base/units.h"
#include "redis/command_table.h"
#include "redis/service.h"

namespace ebbkv::redis {
namespace {

constexpr int64_t kMaxScanReplyBytes = 4 * kMiB;

Handled Delete(const Call& call) {
  for (size_t i = 1; i < call.args.size(); ++i) call.Add(kv::Delete{call.Key(i)});
  return ReplyAppliedCount;
}

Handled Exists(const Call& call) {
  for (size_t i = 1; i < call.args.size(); ++i) {
    call.Add(kv::Get{.key = call.Key(i), .with_value = false});
  }
  return [](const Outcome& outcome, Reply& reply) {
    reply.Integer(std::ranges::count_if(outcome.results, &kv::Result::found));
  };
}

Handled Type(const Call& call) {
  call.Add(kv::Get{.key = call.Key(1), .with_value = false});
  return [](const Outcome& outcome, Reply& reply) {
    reply.Simple(outcome.result().found ? "string" : "none");
  };
}

template <bool kReplace>
Handled Rename(const Call& call) {
  call.Add(
      kv::Copy{.from = call.Key(1), .to = call.Key(2), .replace = kReplace, .delete_source = true});
  return [](const Outcome& outcome, Reply& reply) {
    if (!outcome.result().found) {
      reply.Error("ERR no such key");
    } else {
      (kReplace ? ReplyOk : ReplyAppliedCount)(outcome, reply);
    }
  };
}

Handled Copy(const Call& call) {
  int database = call.client.database;
  bool replace = false;
  for (size_t i = 3; i < call.args.size(); ++i) {
    if (call.Is(i, "replace")) {
      replace = true;
    } else if (call.Is(i, "db") && i + 1 < call.args.size()) {
      ABSL_ASSIGN_OR_RETURN(database, call.Database(++i));
    } else {
      return SyntaxError();
    }
  }
  kv::Copy copy{call.Key(1), {DatabaseKeyspace(database), call.args[2]}, replace};
  if (copy.from == copy.to) return Error("source and destination objects are the same");
  call.Add(std::move(copy));
  return ReplyAppliedCount;
}

Handled RandomKey(const Call& call) {
  call.Add(kv::RandomKey{call.keyspace().Range()});
  return ReplyValue;
}

kv::Scan ScanFor(const Call& call, std::string pattern) {
  return {.range = call.keyspace().Range(GlobPrefix(pattern)), .pattern = std::move(pattern)};
}

void ReplyKeys(const kv::Result& result, Reply& reply) {
  reply.Array(result.rows.size());
  for (const kv::Row& row : result.rows) reply.Bulk(row.key);
}

Handled Keys(const Call& call) {
  call.Add(ScanFor(call, call.Take(1)));
  return [](const Outcome& outcome, Reply& reply) {
    if (outcome.result().resume) {
      reply.Error(absl::StrCat("ERR the reply is over the limit of ",
                               FormatBytes(kMaxTransferBytes), "; use SCAN"));
    } else {
      ReplyKeys(outcome.result(), reply);
    }
  };
}

// Whether the type that an argument names is the only one we have.
absl::StatusOr<bool> IsStringType(const Call& call, size_t index) {
  if (call.Is(index, "string")) return true;
  for (const std::string_view other : {"list", "set", "zset", "hash", "stream"}) {
    if (call.Is(index, other)) return false;
  }
  return Error(absl::StrCat("unknown type name '", Excerpt(call.args[index]), "'"));
}

Handled Scan(const Call& call) {
  const std::string_view digits = call.args[1];
  uint64_t cursor = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), cursor);
  if (error != std::errc() || end != digits.end()) return Error("invalid cursor");

  std::string pattern = "*";
  int64_t count = 10;
  bool wants_strings = true;
  for (size_t i = 2; i < call.args.size(); i += 2) {
    if (call.Is(i, "novalues")) return Error("NOVALUES option can only be used in HSCAN");
    if (call.Is(i, "noscores")) return Error("NOSCORES option can only be used in ZSCAN");
    if (i + 1 == call.args.size()) return SyntaxError();
    if (call.Is(i, "match")) {
      pattern = call.Take(i + 1);
    } else if (call.Is(i, "count")) {
      ABSL_ASSIGN_OR_RETURN(count, call.Integer(i + 1));
      if (count < 1) return SyntaxError();
    } else if (call.Is(i, "type")) {
      ABSL_ASSIGN_OR_RETURN(wants_strings, IsStringType(call, i + 1));
    } else {
      return SyntaxError();
    }
  }

  kv::Scan scan = ScanFor(call, std::move(pattern));
  scan.limit = count;
  scan.max_bytes = kMaxScanReplyBytes;
  scan.brief = true;
  CursorTable& cursors = call.service.cursors;
  if (cursor != 0) {
    const auto position = cursors.Redeem(cursor);
    if (!position) {
      return Error("invalid cursor: it is too old, or from before a restart; scan again from 0");
    }
    scan.range.begin = std::max(scan.range.begin, call.keyspace().StoredKey(*position));
  }
  if (!wants_strings) scan.range.end = scan.range.begin;
  call.Add(std::move(scan));

  return [&cursors](const Outcome& outcome, Reply& reply) {
    kv::Result& result = outcome.result();
    reply.Array(2);
    reply.Bulk(absl::StrCat(result.resume ? cursors.Issue(*std::move(result.resume)) : 0));
    ReplyKeys(result, reply);
  };
}

using enum CommandSpec::Flag;

constexpr auto kKeyCommands = std::to_array<CommandSpec>({
    {"copy", -3, kWrite, kTwoKeys, Copy, "Copies a value and its deadline to another key."},
    {"del", -2, kWrite, kAllKeys, Delete, "Deletes keys."},
    {"exists", -2, kRead, kAllKeys, Exists, "Counts how many of the keys exist."},
    {"keys", 2, kRead | kDivisible, kNoKeys, Keys, "Lists all keys that match a pattern."},
    {"randomkey", 1, kRead | kDivisible, kNoKeys, RandomKey, "Gives some key."},
    {"rename", 3, kWrite, kTwoKeys, Rename<true>, "Moves a value and its deadline to another key."},
    {"renamenx", 3, kWrite, kTwoKeys, Rename<false>, "RENAME if the new key does not exist."},
    {"scan", -2, kRead | kDivisible, kNoKeys, Scan, "Lists keys in order, a few at a time."},
    {"touch", -2, kRead, kAllKeys, Exists, "The same as EXISTS."},
    {"type", 2, kRead, kOneKey, Type, "Gives string, or none."},
    {"unlink", -2, kWrite, kAllKeys, Delete, "The same as DEL."},
});

}  // namespace

std::span<const CommandSpec> KeyCommands() { return kKeyCommands; }

}  // namespace ebbkv::redis
