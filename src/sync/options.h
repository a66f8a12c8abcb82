#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "base/url.h"
#include "ebbkv/options.h"
#include "kv/key.h"
#include "rows/rules.h"

// docs/sync.md describes each option, by its flag.
namespace ebbkv::sync {

enum class FollowBy : uint8_t { kAny, kGtid, kFile };

struct SourceOptions {
  const std::string& name() const { return rules.source(); }
  // For people.
  const std::string& label() const {
    if (!name().empty()) return name();
    return url.settings.contains("socket") ? url.settings.at("socket") : url.hosts;
  }

  Url url;
  rows::Rules rules;
  FollowBy follow_by = FollowBy::kAny;
  std::string dump;
};

struct Options {
  std::string name;
  std::string keyspace{kv::Keyspace::kNameOfApiV1};
  std::vector<SourceOptions> sources;
  absl::TimeZone time_zone;

  Millis takeover_after = std::chrono::seconds(5);
  bool restart = false;
  std::vector<rows::Rule> recopy;  // Only their patterns count.
  int64_t memory = kGiB;
  std::string temp_dir = "/var/tmp";
};

// Takes a line for the user. Thread-safe.
using Say = std::function<void(std::string_view)>;

}  // namespace ebbkv::sync
