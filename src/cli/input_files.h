#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

// The small files that flags point to.
namespace ebbkv::cli {

// Without a byte order mark.
absl::StatusOr<std::string> ReadText(const std::string& path, int64_t max_bytes);

// One line of a configuration file.
struct Setting {
  std::string name;   // As a flag spells it, without the dashes.
  std::string value;  // As it would be typed after the flag.
  uint32_t line;
};

// Reads TOML whose keys are flags' names, in any letter case and with - or _.
absl::StatusOr<std::vector<Setting>> ReadConfigFile(const std::string& path);

// The file's one line, without a byte order mark or the line end.
absl::StatusOr<std::string> ReadPasswordFile(const std::string& path);

}  // namespace ebbkv::cli
