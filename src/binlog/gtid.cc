#include "binlog/gtid.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "binlog/cursor.h"

namespace ebbkv::binlog {
namespace {

constexpr size_t kSpelledUuidBytes = 36;

// Empty if it is none.
std::string BytesOfUuid(std::string_view uuid) {
  std::string bytes;
  const bool is_hex = absl::HexStringToBytes(absl::StrReplaceAll(uuid, {{"-", ""}}), &bytes);
  return is_hex && SpellUuid(bytes) == uuid ? bytes : "";
}

std::vector<std::string> SplitGtids(std::string_view text) {
  std::string bare = absl::AsciiStrToLower(text);
  std::erase_if(bare, absl::ascii_isspace);
  return absl::StrSplit(bare, ',', absl::SkipEmpty());
}

std::optional<Gtid> ReadMariadbGtid(std::string_view text) {
  const std::vector<std::string_view> parts = absl::StrSplit(text, '-');
  uint32_t domain = 0;
  Gtid gtid;
  if (parts.size() != 3 || !absl::SimpleAtoi(parts[0], &domain) ||
      !absl::SimpleAtoi(parts[1], &gtid.server) || !absl::SimpleAtoi(parts[2], &gtid.sequence)) {
    return std::nullopt;
  }
  gtid.origin = absl::StrCat(domain);
  return gtid;
}

}  // namespace

std::string SpellUuid(std::string_view bytes) {
  if (bytes.size() != kUuidBytes) return "";
  std::string text = absl::BytesToHexString(bytes);
  for (const size_t dash : {8, 13, 18, 23}) text.insert(dash, 1, '-');
  return text;
}

absl::StatusOr<GtidState> GtidState::Parse(std::string_view text) {
  GtidState state;
  for (const std::string& part : SplitGtids(text)) {
    if (const std::optional<Gtid> gtid = ReadMariadbGtid(part)) {
      state.Add(*gtid);
    } else if (!state.ReadSet(part)) {
      return absl::InvalidArgumentError(
          absl::StrCat("'", absl::CHexEscape(part.substr(0, 100)), "' is no GTID"));
    }
  }
  return state;
}

// UUID:1-5:8:tag:1-3
bool GtidState::ReadSet(std::string_view text) {
  constexpr size_t kMaxTagBytes = 32;
  const std::string uuid(text.substr(0, kSpelledUuidBytes));
  if (BytesOfUuid(uuid).empty()) return false;
  std::string origin = uuid;
  for (const std::string_view part :
       absl::StrSplit(text.substr(uuid.size()), ':', absl::SkipEmpty())) {
    if (!absl::ascii_isdigit(part.front())) {
      if (part.size() > kMaxTagBytes) return false;
      origin = absl::StrCat(uuid, ":", part);
      continue;
    }
    const std::pair<std::string_view, std::string_view> ends = absl::StrSplit(part, '-');
    int64_t first = 0;
    int64_t last = 0;
    if (!absl::SimpleAtoi(ends.first, &first) ||
        !absl::SimpleAtoi(ends.second.empty() ? ends.first : ends.second, &last) || last < first) {
      return false;
    }
    AddInterval(first, static_cast<uint64_t>(last) + 1, sets_[origin]);
  }
  return true;
}

void GtidState::AddInterval(uint64_t begin, uint64_t end, Intervals& intervals) {
  auto next = intervals.upper_bound(begin);
  for (; next != intervals.end() && next->first <= end; next = intervals.erase(next)) {
    end = std::max(end, next->second);
  }
  if (next != intervals.begin() && std::prev(next)->second >= begin) {
    std::prev(next)->second = std::max(std::prev(next)->second, end);
  } else {
    intervals.emplace_hint(next, begin, end);
  }
}

void GtidState::Add(const Gtid& gtid) {
  if (gtid.origin.size() >= kSpelledUuidBytes) {
    AddInterval(gtid.sequence, gtid.sequence + 1, sets_[gtid.origin]);
  } else if (!gtid.origin.empty()) {
    lasts_[gtid.origin] = gtid;
  }
}

std::string GtidState::ToString() const {
  std::vector<std::string> parts;
  for (const auto& [origin, intervals] : sets_) {
    std::string& part = parts.emplace_back(origin);
    for (const auto& [begin, end] : intervals) {
      absl::StrAppend(&part, ":", begin);
      if (end - 1 != begin) absl::StrAppend(&part, "-", end - 1);
    }
  }
  for (const auto& [domain, last] : lasts_) {
    parts.push_back(absl::StrCat(domain, "-", last.server, "-", last.sequence));
  }
  return absl::StrJoin(parts, ",");
}

absl::StatusOr<bool> GtidState::IsWithin(std::string_view history) const {
  ABSL_ASSIGN_OR_RETURN(GtidState theirs, Parse(history));
  const auto had_all = theirs.sets_;
  for (const auto& [origin, intervals] : sets_) {
    for (const auto& [begin, end] : intervals) AddInterval(begin, end, theirs.sets_[origin]);
  }
  // MariaDB's history has the last of each server in each domain.
  auto lacking = lasts_;
  for (const std::string& part : SplitGtids(history)) {
    const std::optional<Gtid> had = ReadMariadbGtid(part);
    const auto ours = had ? lacking.find(had->origin) : lacking.end();
    if (ours == lacking.end() || ours->second.server != had->server) continue;
    if (ours->second.sequence <= had->sequence) lacking.erase(ours);
  }
  return theirs.sets_ == had_all && lacking.empty();
}

std::string GtidState::Encode() const {
  constexpr uint64_t kTaggedFormat = 1;
  const bool has_tags = std::ranges::any_of(
      sets_, [](const auto& set) { return set.first.size() > kSpelledUuidBytes; });
  std::string bytes;
  AppendLittle(
      bytes, has_tags ? kTaggedFormat << 56 | sets_.size() << 8 | kTaggedFormat : sets_.size(), 8);
  for (const auto& [origin, intervals] : sets_) {
    const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(origin, ':');
    bytes += BytesOfUuid(parts.first);
    if (has_tags) bytes.append(1, static_cast<char>(parts.second.size() << 1)).append(parts.second);
    AppendLittle(bytes, intervals.size(), 8);
    for (const auto& [begin, end] : intervals) {
      AppendLittle(bytes, begin, 8);
      AppendLittle(bytes, end, 8);
    }
  }
  return bytes;
}

}  // namespace ebbkv::binlog
