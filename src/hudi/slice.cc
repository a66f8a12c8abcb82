#include "hudi/slice.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/url.h"

namespace ebbkv::hudi {
namespace {

// Takes what follows the last `mark` off `text`, and the mark. Names are read from the right, as a
// partition may have any of the marks.
std::string_view CutLast(std::string_view& text, std::string_view mark) {
  const size_t at = text.rfind(mark);
  if (at == std::string_view::npos) return {};
  return std::exchange(text, text.substr(0, at)).substr(at + mark.size());
}

std::vector<const IndexFile*> LogsAfter(const FileGroup& group, const IndexFile* base,
                                        const Timelines& timelines) {
  // From version 8 on, a log bears its own instant. Before, it bore that of its slice.
  const bool has_own = timelines.version > 6;
  const auto time_of = [&](const IndexFile* log) -> const std::string& {
    return has_own ? timelines.metadata.CompletionOf(log->instant) : log->instant;
  };
  // An archived log that began before the base may have completed after it, and so be left out of
  // it. To read again what the base does have is harmless, unless the cleaner has taken a part.
  const auto is_in_doubt = [&](const IndexFile& file) {
    return file.is_log && file.instant < base->instant && !IsInitial(file.instant) &&
           timelines.metadata.IsArchived(file.instant);
  };
  const bool wants_all = base == nullptr || (has_own && !timelines.metadata.is_cleaning() &&
                                             std::ranges::any_of(group, is_in_doubt));
  std::vector<const IndexFile*> logs;
  for (const IndexFile& file : group) {
    if (!file.is_log || (has_own && !timelines.CountsLog(file.instant))) continue;
    if (wants_all || time_of(&file) >= base->instant) logs.push_back(&file);
  }
  std::ranges::sort(logs, {}, [&](const IndexFile* log) {
    return std::tie(time_of(log), log->log_number, log->write_token);
  });
  return logs;
}

// The blocks that it has merged stay on disk with their slice, and say the same.
void AddCompacted(const LogBlock& merged, std::vector<LogBlock>& blocks) {
  const auto is_there = [&](const std::string& instant) {
    return std::ranges::contains(blocks, instant, &LogBlock::instant);
  };
  if (std::ranges::all_of(merged.replaces, is_there)) return;
  std::erase_if(blocks, [&](const LogBlock& block) {
    return std::ranges::contains(merged.replaces, block.instant);
  });
  const auto time_of = [](const LogBlock& block) {
    return block.replaces.empty() ? block.instant : std::ranges::max(block.replaces);
  };
  const auto is_later = [&](const LogBlock& block) { return time_of(block) > time_of(merged); };
  blocks.insert(std::ranges::find_if(blocks, is_later), merged);
}

void AddBlock(const LogBlock& block, const Timelines& timelines, std::vector<LogBlock>& blocks) {
  using enum LogBlock::Kind;
  if (block.kind == kRollback) {
    std::erase_if(blocks, [&](const LogBlock& earlier) { return earlier.instant == block.target; });
    return;
  }
  // Of version 8 and later, only logs that count are read.
  const bool may_be_unfinished =
      timelines.version == 6 &&
      (block.instant.empty() ? !block.was_finished && timelines.metadata.has_unfinished_writes()
                             : !timelines.CountsLog(block.instant));
  if (may_be_unfinished) return;
  if (block.replaces.empty() || block.kind == kTorn) {
    blocks.push_back(block);
  } else {
    AddCompacted(block, blocks);
  }
}

}  // namespace

absl::StatusOr<std::optional<IndexFile>> IndexFile::From(const std::string& name, Extent extent) {
  std::string_view rest = name;
  IndexFile file{.extent = std::move(extent), .is_log = absl::ConsumePrefix(&rest, ".")};
  if (!absl::ConsumePrefix(&rest, "record-index") || rest.ends_with(".crc")) return std::nullopt;
  bool is_known = true;
  if (file.is_log) {
    file.write_token = CutLast(rest, "_");
    is_known = absl::SimpleAtoi(CutLast(rest, ".log."), &file.log_number);
    file.instant = CutLast(rest, "_");
  } else {
    is_known = absl::ConsumeSuffix(&rest, ".hfile");
    file.instant = CutLast(rest, "_");
    file.write_token = CutLast(rest, "_");
  }
  is_known = is_known && !file.instant.empty() && !CutLast(rest, "-").empty() &&
             absl::SimpleAtoi(CutLast(rest, "-"), &file.shard) &&
             DecodePercents(absl::StripPrefix(rest, "-"), file.partition);
  if (!is_known) return file.extent.Unknown("a name that is neither an HFile's nor a log's");
  // Hudi's name for the partition of a table that has none.
  if (file.partition == ".") file.partition.clear();
  return file;
}

int64_t Slice::log_bytes() const {
  int64_t bytes = 0;
  for (const LogBlock& block : blocks) bytes += block.content.bytes;
  return bytes;
}

const IndexFile* Slicer::NewestBase(const FileGroup& group, const Timelines& timelines) {
  const IndexFile* newest = nullptr;
  for (const IndexFile& file : group) {
    if (file.is_log || !timelines.CountsBase(file.instant)) continue;
    if (newest == nullptr ||
        std::tie(file.instant, file.write_token) > std::tie(newest->instant, newest->write_token)) {
      newest = &file;
    }
  }
  return newest;
}

absl::StatusOr<Slice> Slicer::Cut(const FileGroup& group, const IndexFile* base,
                                  const Timelines& timelines) {
  Slice slice;
  if (base != nullptr) slice.base = *base;
  for (const IndexFile* log : LogsAfter(group, base, timelines)) {
    if (log->extent.bytes == 0 && timelines.version > 6) return log->extent.Damaged("it is empty");
    Listed& listed = listed_[log->extent.path];
    // One that was torn may have been restored since.
    if (listed.bytes != log->extent.bytes ||
        std::ranges::contains(listed.blocks, LogBlock::Kind::kTorn, &LogBlock::kind)) {
      ABSL_ASSIGN_OR_RETURN(listed.blocks, ListBlocks(log->extent));
      listed.bytes = log->extent.bytes;
    }
    listed.is_needed = true;
    for (const LogBlock& block : listed.blocks) AddBlock(block, timelines, slice.blocks);
  }
  // Only now, as a rollback may have taken such a block back.
  for (const LogBlock& block : slice.blocks) {
    const std::string where = absl::StrCat("block at byte ", block.content.offset);
    if (block.kind == LogBlock::Kind::kTorn) {
      return block.content.Damaged("the " + where + " is not whole");
    }
    if (block.kind == LogBlock::Kind::kOther) {
      return block.content.Unknown("a " + where + " with neither an HFile nor deletes");
    }
  }
  return slice;
}

void Slicer::Prune() {
  std::erase_if(listed_, [](auto& entry) { return !std::exchange(entry.second.is_needed, false); });
}

}  // namespace ebbkv::hudi
