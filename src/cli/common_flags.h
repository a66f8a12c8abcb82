#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "cli/command_line.h"
#include "cli/tools.h"
#include "rows/rules.h"

// The flags that many tools share.
namespace ebbkv::cli {

// For a tool that runs on and on, so that it soon turns to another node when one has gone silent.
inline constexpr Millis kDaemonTimeout = std::chrono::seconds(8);

// A bare number is in seconds, as in Redis and TiKV.
absl::StatusOr<Millis> ParseSeconds(std::string_view text);
absl::StatusOr<Millis> ParsePositive(std::string_view text);
// For a tool that loads in bulk.
absl::StatusOr<int64_t> ParseMemory(std::string_view text);
// An empty name, as from an unset variable, must not come to mean the keys of API V1.
absl::StatusOr<std::string> ParseName(const std::string& text);

// Unlike CLI11's own handling of optionals, this tells empty text from none.
CLI::Option* AddText(CLI::App& app, const std::string& name, std::optional<std::string>& target,
                     const char* help);
CLI::Option* AddNodeAddress(CLI::App& app, const std::string& name, std::string& target,
                            tls::Files& tls, const char* help);

void AddKeyspaceFlag(CLI::App& app, std::string& keyspace);
// --from, --to and --prefix.
void AddSpanFlags(CLI::App& app, RangeFlags& flags);
// Those that choose and map MySQL's tables. Only a binlog has events to ignore.
void AddRuleFlags(CLI::App& app, rows::Rules& rules, bool with_events);
// Later flags are listed with those of the connection, unless they are given a group.
void AddNodeFlags(CLI::App& app, ToolFlags& flags);

struct NameFlags : ToolFlags {
  std::string name;
};
// Adds a subcommand that takes only the name of a feed or a sync, with or without --name.
void AddNamedCommand(CLI::App& parent, Action& chosen, const char* name_help, const char* verb,
                     const char* help, absl::Status (*run)(const NameFlags&));

}  // namespace ebbkv::cli
