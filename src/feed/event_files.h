#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "feed/event_format.h"

// The files of a feed, which are named like sessions-00000001.jsonl.
namespace ebbkv::feed {

inline constexpr uint32_t kFileVersion = 1;

struct EventFile {
  static std::string NameOf(std::string_view feed, uint64_t sequence, Format format);
  // Empty unless it is named so.
  static std::optional<EventFile> At(const std::string& path);

  // As ReadEvents(), with the path in its errors.
  absl::Status Read(EventVisitor visit) const;

  std::string path;
  std::string feed;
  uint64_t sequence = 0;
  Format format = Format::kJson;
};

// In the order of their numbers.
absl::StatusOr<std::vector<EventFile>> ListEventFiles(const std::string& directory);

}  // namespace ebbkv::feed
