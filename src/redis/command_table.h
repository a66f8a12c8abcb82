#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "redis/call.h"

namespace ebbkv::redis {

// One row of the command table.
struct CommandSpec {
  enum Flag : uint8_t {
    kRead = 1,
    kWrite = 2,
    kNoAuth = 4,       // Allowed before authentication.
    kCountedKeys = 8,  // The first argument says how many keys there are.
    kLongReply = 16,   // Its reply is long however short the command.
    kDivisible = 32,   // Each region of a cluster may do its own part.
  };

  // Which arguments are keys. A negative `last` counts from the end.
  struct Keys {
    int first = 0;
    int last = 0;
    int step = 0;
  };

  std::string_view name;  // In lower case. A subcommand's is "command|subcommand".
  int arity;              // The name included. Negative means at least that many.
  uint8_t flags;
  Keys keys;
  // Null for a command that is nothing without a subcommand, and those that the session runs
  // itself.
  Handled (*handler)(const Call&);
  std::string_view summary;
  std::string_view group;  // Filled in by the table.

  bool Has(Flag flag) const { return (flags & flag) != 0; }
  // What a call counts for against the limits on commands that are waiting or queued.
  int64_t Weight(std::span<const std::string> args) const;
  bool Accepts(size_t arguments) const;
  std::vector<std::string_view> KeysIn(std::span<const std::string> args) const;
};

inline constexpr CommandSpec::Keys kNoKeys;
inline constexpr CommandSpec::Keys kOneKey{1, 1, 1};
inline constexpr CommandSpec::Keys kTwoKeys{1, 2, 1};
inline constexpr CommandSpec::Keys kAllKeys{1, -1, 1};

std::span<const CommandSpec> AllCommands();
// In any letter case. Null if there is none.
const CommandSpec* CommandNamed(std::string_view name);
// The command or subcommand that `args` call, or the error that names it. Arity is not checked.
absl::StatusOr<const CommandSpec*> FindCommand(std::span<const std::string> args);

// The parts of the table, each defined beside its handlers.
std::span<const CommandSpec> StringCommands();
std::span<const CommandSpec> KeyCommands();
std::span<const CommandSpec> ExpiryCommands();
std::span<const CommandSpec> TransactionCommands();
std::span<const CommandSpec> ConnectionCommands();
std::span<const CommandSpec> ServerCommands();
std::span<const CommandSpec> IntrospectionCommands();

}  // namespace ebbkv::redis
