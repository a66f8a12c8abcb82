#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kv/command.h"
#include "redis/client_list.h"
#include "redis/reply.h"
#include "redis/resp_parser.h"

// A Redis command is handled in two steps. Its handler parses the arguments into kv commands, and
// returns a formatter. Once those have run, the formatter words their results.
namespace ebbkv::redis {

struct Service;

inline constexpr int kDatabases = 16;
kv::Keyspace DatabaseKeyspace(int database);

struct Outcome {
  std::span<kv::Result> results;  // Of this command's kv commands, none of them refused.
  Time now;

  kv::Result& result() const { return results.front(); }
};

using Formatter = absl::AnyInvocable<void(const Outcome&, Reply&)>;
// An error's message is the reply, beginning with its code.
using Handled = absl::StatusOr<Formatter>;

// What a handler works with.
struct Call {
  std::string_view name;  // In lower case.
  Args& args;             // The arity has been checked. The handler may move from them.
  Client& client;
  Service& service;
  kv::Request& request;

  kv::Keyspace keyspace() const { return DatabaseKeyspace(client.database); }
  kv::Key Key(size_t index) const { return {keyspace(), args[index]}; }
  std::string Take(size_t index) const { return std::move(args[index]); }
  // Whether an argument is `word`, in any letter case.
  bool Is(size_t index, std::string_view word) const;
  absl::StatusOr<int64_t> Integer(size_t index) const;
  absl::StatusOr<int> Database(size_t index) const;

  template <typename Command>
  void Add(Command command) const {
    request.commands.emplace_back(std::move(command));
  }
};

// What an error repeats of a client's text. Like Redis', it ends at a zero byte.
inline constexpr size_t kMaxQuoted = 128;
std::string_view Excerpt(std::string_view text, size_t max = kMaxQuoted);

absl::Status Error(std::string_view message);  // With the code ERR.
absl::Status SyntaxError();
absl::Status ArityError(std::string_view command);
// What to tell a client whose `command` was refused.
absl::Status RefusalError(kv::Refusal refusal, std::string_view command);

// Formatters that many commands share.
void ReplyOk(const Outcome& outcome, Reply& reply);
void ReplyValue(const Outcome& outcome, Reply& reply);
void ReplyNumber(const Outcome& outcome, Reply& reply);
void ReplyAppliedCount(const Outcome& outcome, Reply& reply);
Formatter ReplyError(const absl::Status& error);

// A command whose handler has run, and which waits for its results.
struct PendingReply {
  std::string_view name;
  Formatter format;
  size_t kv_commands = 0;
  Protocol protocol = Protocol::kResp2;

  // Runs `handler`. If that fails, or a key or value is too long, it adds nothing to the request.
  static PendingReply From(absl::FunctionRef<Handled(const Call&)> handler, const Call& call);
  void Write(const Outcome& outcome, Reply& reply);
};

}  // namespace ebbkv::redis
