#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "cli/tools.h"
#include "sync/options.h"

// From the flags and the file of `ebbkv sync` to its options.
namespace ebbkv::cli {

// One source, as it is written.
struct SourceSettings {
  std::string from;
  std::string password_file;
  std::string password_env;
  std::string dump;
  std::optional<sync::FollowBy> follow_by;
  rows::Rules rules;
};

struct SyncFlags : ToolFlags {
  std::string config;
  SourceSettings source;  // With a file, what is set here holds for all of its sources.
  std::string name;
  std::string keyspace;
  std::optional<absl::TimeZone> time_zone;
  sync::Options rest;
};

absl::StatusOr<sync::FollowBy> ParseFollowBy(std::string_view text);
// Reads the file and the passwords. No error shows one of those.
absl::StatusOr<sync::Options> SyncOptionsOf(const SyncFlags& flags);

}  // namespace ebbkv::cli
