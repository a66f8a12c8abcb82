#include "hudi/timeline.h"

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"

namespace ebbkv::hudi {

// INSTANT.ACTION.requested, INSTANT[.ACTION].inflight, and INSTANT[_COMPLETION].ACTION.
Timeline::Timeline(std::span<const FileSystem::Entry> files) {
  for (const FileSystem::Entry& file : files) {
    const std::vector<std::string> parts = absl::StrSplit(file.name, '.');
    const std::pair<std::string, std::string> times = absl::StrSplit(parts[0], '_');
    const bool is_pending = parts.back() == "requested" || parts.back() == "inflight";
    // A savepoint bears the instant of another action.
    if (times.first.empty() || !std::ranges::all_of(times.first, absl::ascii_isdigit) ||
        (parts.size() != 2 && !is_pending) || parts[1] == "savepoint") {
      continue;
    }
    Instant& instant = instants_[times.first];
    if (!instant.is_complete) instant = {parts[1], !is_pending, times.second};
  }
}

bool Timeline::IsComplete(const std::string& instant) const {
  const auto found = instants_.find(instant);
  return found != instants_.end() && found->second.is_complete;
}

bool Timeline::IsPending(const std::string& instant) const {
  return instants_.contains(instant) && !IsComplete(instant);
}

bool Timeline::IsCompaction(const std::string& instant) const {
  return IsComplete(instant) && instants_.at(instant).action == "commit";
}

std::string Timeline::LastCompaction() const {
  for (const std::string& instant : instants_ | std::views::keys | std::views::reverse) {
    if (IsCompaction(instant)) return instant;
  }
  return "";
}

std::string Timeline::LastClean() const {
  for (const auto& [name, instant] : instants_ | std::views::reverse) {
    if (instant.action == "clean") return name;
  }
  return "";
}

bool Timeline::IsArchived(const std::string& instant) const {
  // Cleans and rollbacks are archived apart from the writes, and so may be older than these.
  const auto first_write = std::ranges::find_if(instants_, [](const auto& entry) {
    return entry.second.action.ends_with("commit") && entry.second.is_complete;
  });
  return first_write != instants_.end() && instant < first_write->first &&
         !instants_.contains(instant);
}

const std::string& Timeline::CompletionOf(const std::string& instant) const {
  const auto found = instants_.find(instant);
  return found == instants_.end() || found->second.completion.empty() ? instant
                                                                      : found->second.completion;
}

bool Timeline::has_unfinished_writes() const {
  return std::ranges::any_of(instants_ | std::views::values, [](const Instant& instant) {
    return !instant.is_complete || instant.action == "rollback";
  });
}

bool Timeline::is_cleaning() const {
  return std::ranges::any_of(instants_ | std::views::values, [](const Instant& instant) {
    return !instant.is_complete && instant.action == "clean";
  });
}

bool Timelines::CountsLog(const std::string& instant) const {
  constexpr size_t kInstantDigits = 17;
  if (data.IsComplete(instant)) return true;
  if (data.IsPending(instant)) return false;
  if (metadata.IsArchived(instant)) return true;
  if (!metadata.IsComplete(instant)) return false;
  // In version 6, its own instants are those of its first build, and those with a suffix.
  return version > 6 || IsInitial(instant) || instant.size() > kInstantDigits ||
         data.IsArchived(instant);
}

bool Timelines::CountsBase(const std::string& instant) const {
  return !data.IsPending(instant) && (metadata.IsComplete(instant) || metadata.IsArchived(instant));
}

}  // namespace ebbkv::hudi
