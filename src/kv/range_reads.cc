#include "kv/range_reads.h"

#include <utility>

#include "absl/random/random.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "base/coding.h"
#include "base/glob.h"
#include "kv/harvest.h"
#include "kv/lanes.h"
#include "storage/digest.h"

namespace ebbkv::kv {
namespace {

using storage::Record;

absl::Status RunScan(const Scan& scan, Walker walk, Result& result) {
  KeyRange range = scan.range;
  int64_t& passed = result.number;
  int64_t bytes = 0;
  const auto wants_more = [&] { return passed < scan.limit && bytes < scan.max_bytes; };
  const auto collect = [&](std::string_view stored, const Record& record) {
    ++passed;
    const std::string_view key = Keyspace::ClientKey(stored);
    if (!scan.pattern || GlobMatches(*scan.pattern, key)) {
      const std::string_view value = scan.with_values ? record.value : "";
      result.rows.push_back({std::string(key), std::string(value), record.deadline});
      bytes += static_cast<int64_t>(sizeof(Row) + key.size() + value.size());
    }
    return wants_more();
  };
  while (!range.empty() && wants_more()) {
    ABSL_RETURN_IF_ERROR(walk(range, collect));
    if (scan.brief) break;
  }
  if (range.empty()) return absl::OkStatus();
  const bool forward = scan.direction == Direction::kForward;
  result.resume = Keyspace::ClientKey(forward ? range.begin : range.end);
  return absl::OkStatus();
}

absl::Status RunCount(KeyRange range, Walker walk, Result& result) {
  while (!range.empty()) {
    ABSL_RETURN_IF_ERROR(walk(range, [&](std::string_view, const Record&) {
      ++result.number;
      return true;
    }));
  }
  return absl::OkStatus();
}

absl::Status RunDigest(const Digest& digest, Walker walk, Result& result) {
  uint64_t sum = 0;
  int64_t passed = 0;
  const auto add = [&](std::string_view key, const Record& record) {
    if (!HasPassed(storage::EndOf(key, record), digest.at)) {
      sum += storage::HashOf(key, record);
      ++result.number;
    }
    return ++passed < digest.limit;
  };
  KeyRange range = digest.range;
  while (!range.empty() && passed < digest.limit) ABSL_RETURN_IF_ERROR(walk(range, add));
  if (!range.empty()) result.resume = Keyspace::ClientKey(range.begin);
  AppendBigEndian(result.value, sum);
  return absl::OkStatus();
}

absl::Status RunReadChanges(const ReadChanges& read, Walker walk, Result& result) {
  std::vector<std::string> lanes;
  for (KeyRange heads = read.range; !heads.empty();) {
    ABSL_RETURN_IF_ERROR(walk(heads, [&](std::string_view head, const Record&) {
      lanes.push_back(LaneOf(storage::kChangesClass, head));
      return true;
    }));
  }
  Harvest harvest(read.positions, read.max_bytes);
  for (const std::string& lane : lanes) {
    const auto bound = [&](const std::string& position) {
      return lane + position.substr(0, Position::kBytes);
    };
    const auto add = [&](std::string_view key, const Record& record) {
      const std::string position = std::string(key.substr(lane.size())) + lane;
      harvest.Add(position, std::string(record.value));
      return position < harvest.positions().end;
    };
    for (KeyRange rest{bound(read.positions.begin), Successor(bound(harvest.positions().end))};
         !rest.empty(); rest.end = Successor(bound(harvest.positions().end))) {
      ABSL_RETURN_IF_ERROR(walk(rest, add));
    }
  }
  result.resume = harvest.positions().end;
  result.rows = harvest.TakeRows();
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> FirstKeys(KeyRange range, size_t count, Walker walk) {
  std::vector<std::string> keys;
  while (!range.empty() && keys.size() < count) {
    ABSL_RETURN_IF_ERROR(walk(range, [&](std::string_view key, const Record&) {
      keys.emplace_back(key);
      return keys.size() < count;
    }));
  }
  return keys;
}

// Splits `range`, whose keys share `depth` bytes, by the byte after those.
absl::StatusOr<std::vector<KeyRange>> Branches(KeyRange range, size_t depth, Walker walk) {
  std::vector<KeyRange> branches;
  while (true) {
    ABSL_ASSIGN_OR_RETURN(const auto first, FirstKeys(range, 1, walk));
    if (first.empty()) return branches;
    const std::string& key = first[0];
    range.begin =
        key.size() > depth ? KeyRange::WithPrefix(key.substr(0, depth + 1)).end : Successor(key);
    branches.push_back({key, std::min(range.begin, range.end)});
  }
}

// Descends the keys as a trie, taking a random branch wherever they differ, until few are left.
// Seeking to random bytes instead would mostly land on the same few keys.
absl::Status RunRandomKey(KeyRange range, Walker walk, Result& result) {
  constexpr size_t kFew = 64;
  absl::InsecureBitGen random;
  const auto pick = [&](auto& choices) {
    return choices[absl::Uniform<size_t>(random, 0, choices.size())];
  };

  for (size_t depth = absl::FindLongestCommonPrefix(range.begin, range.end).size();; ++depth) {
    ABSL_ASSIGN_OR_RETURN(auto keys, FirstKeys(range, kFew, walk));
    if (!keys.empty()) {
      // Kept in case all keys of the chosen branch go before we reach them.
      result.found = true;
      result.value = Keyspace::ClientKey(pick(keys));
    }
    if (keys.size() < kFew) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(auto branches, Branches(range, depth, walk));
    if (branches.empty()) return absl::OkStatus();
    range = pick(branches);
  }
}

}  // namespace

bool IsRangeRead(const Command& command) {
  return std::holds_alternative<Scan>(command) || std::holds_alternative<Count>(command) ||
         std::holds_alternative<RandomKey>(command) || std::holds_alternative<Digest>(command) ||
         std::holds_alternative<ReadChanges>(command);
}

absl::Status ReadRange(const Command& command, Walker walk, Result& result) {
  if (const auto* scan = std::get_if<Scan>(&command)) return RunScan(*scan, walk, result);
  if (const auto* count = std::get_if<Count>(&command)) return RunCount(count->range, walk, result);
  if (const auto* digest = std::get_if<Digest>(&command)) return RunDigest(*digest, walk, result);
  if (const auto* read = std::get_if<ReadChanges>(&command)) {
    return RunReadChanges(*read, walk, result);
  }
  return RunRandomKey(std::get<RandomKey>(command).range, walk, result);
}

}  // namespace ebbkv::kv
