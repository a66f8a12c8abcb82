#include "storage/table_summary.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <span>
#include <utility>

#include "storage/collectable.h"
#include "storage/feed_terms.h"

namespace ebbkv::storage {
namespace {

// Stored in tables, so it can never change.
uint64_t HashKey(std::string_view key) { return XXH3_64bits(key.data(), key.size()); }

void AppendString(std::string& out, std::string_view text) {
  AppendBigEndian(out, static_cast<uint32_t>(text.size()));
  out += text;
}

std::string ReadString(ByteReader& reader) {
  return std::string(reader.ReadBytes(reader.Read<uint32_t>()));
}

}  // namespace

std::optional<TableSummary> TableSummary::Decode(std::string_view bytes) {
  ByteReader reader(bytes);
  TableSummary summary{Tally::Decode(reader)};
  for (auto count = reader.Read<uint32_t>(); count > 0 && reader.ok(); --count) {
    Sample& sample = summary.samples.emplace_back();
    sample.key_hash = reader.Read<uint64_t>();
    reader.ReadBytes(kShortStartBytes).copy(sample.key_start.data(), kShortStartBytes);
    sample.weight = reader.Read<uint32_t>();
    if (const auto millis = reader.Read<int64_t>()) sample.deadline = FromUnixMillis(millis);
  }
  for (auto count = reader.Read<uint32_t>(); count > 0 && reader.ok(); --count) {
    summary.marks.push_back(reader.Read<uint64_t>());
  }
  for (auto count = reader.Read<uint32_t>(); count > 0 && reader.ok(); --count) {
    KeyRange range{ReadString(reader), ReadString(reader)};
    summary.deleted_ranges.push_back({std::move(range), reader.Read<uint64_t>()});
  }
  summary.has_short_starts = reader.at_end();
  if (!summary.has_short_starts) {
    for (auto count = reader.Read<uint32_t>(); count > 0 && reader.ok(); --count) {
      summary.keyspaces.push_back({KeyspaceTag{reader.Read<uint64_t>()}, Tally::Decode(reader)});
    }
    for (Sample& sample : summary.samples) {
      const auto rest = std::span(sample.key_start).subspan(kShortStartBytes);
      reader.ReadBytes(rest.size()).copy(rest.data(), rest.size());
    }
  }
  if (!reader.at_end()) summary.versions = Tally::Decode(reader);
  if (!reader.ok()) return std::nullopt;
  return summary;
}

std::string TableSummary::Encode() const {
  std::string out;
  Tally::Encode(out);
  AppendBigEndian(out, static_cast<uint32_t>(samples.size()));
  for (const Sample& sample : samples) {
    AppendBigEndian(out, sample.key_hash);
    out += KeyStartOf(sample).substr(0, kShortStartBytes);
    AppendBigEndian(out, static_cast<uint32_t>(sample.weight));
    AppendBigEndian(out, ToUnixMillis(sample.deadline.value_or(Time())));
  }
  AppendBigEndian(out, static_cast<uint32_t>(marks.size()));
  for (const uint64_t mark : marks) AppendBigEndian(out, mark);
  AppendBigEndian(out, static_cast<uint32_t>(deleted_ranges.size()));
  for (const auto& [range, sequence] : deleted_ranges) {
    AppendString(out, range.begin);
    AppendString(out, range.end);
    AppendBigEndian(out, sequence);
  }
  if (has_short_starts) return out;
  AppendBigEndian(out, static_cast<uint32_t>(keyspaces.size()));
  for (const auto& [keyspace, tally] : keyspaces) {
    AppendBigEndian(out, std::to_underlying(keyspace));
    tally.Encode(out);
  }
  for (const Sample& sample : samples) out += KeyStartOf(sample).substr(kShortStartBytes);
  if (versions.record_bytes > 0) versions.Encode(out);
  return out;
}

TableSummary TableSummary::Behind(const Rises& rises) const {
  TableSummary result = *this;
  std::vector<Tally*> tallies = {&result};
  for (auto& [keyspace, tally] : result.keyspaces) {
    if (keyspace == TagOf({&kNewestClass, 1})) tallies.push_back(&tally);
  }
  const int64_t key_bytes = versions.expiry.ExpiredBy(rises.safe_point().time()) -
                            versions.ExpiredValueBytes(rises.safe_point().time());
  for (Tally* tally : tallies) {
    tally->expiring_key_bytes += key_bytes;
    int64_t passed = 0;
    for (const Rises::Rise& rise : rises.all()) {
      const int64_t before = std::exchange(passed, versions.expiry.ExpiredBy(rise.to.time()));
      // The first of them may weigh nothing in the histogram, but erasure depends on it.
      const bool has_first = rises.Reached(versions.expiry.first_deadline()) == rise.at;
      if (passed > before || has_first) tally->expiry.Add(rise.at, passed - before);
    }
  }
  for (Sample& sample : result.samples) {
    if (IsCollectable(KeyStartOf(sample))) sample.deadline = rises.Reached(sample.deadline);
  }
  return result;
}

void SampledKeys::Add(uint64_t key_hash, uint64_t sequence) {
  const absl::MutexLock lock(mutex_);
  uint64_t& latest = sequences_[key_hash];
  latest = std::max(latest, sequence);
}

bool SampledKeys::Contains(uint64_t key_hash) const {
  const absl::ReaderMutexLock lock(mutex_);
  return sequences_.contains(key_hash);
}

size_t SampledKeys::size() const {
  const absl::ReaderMutexLock lock(mutex_);
  return sequences_.size();
}

void SampledKeys::Retain(const absl::flat_hash_set<uint64_t>& in_tables, uint64_t sequence) {
  const absl::MutexLock lock(mutex_);
  absl::erase_if(sequences_, [&](const auto& key) {
    return key.second <= sequence && !in_tables.contains(key.first);
  });
}

void TableSummarizer::AddPut(std::string_view key, const Record& record, uint64_t sequence) {
  const auto bytes = static_cast<int64_t>(key.size() + record.encoded_size());
  whole_.AddPut(key, bytes, record.deadline);
  keyspaces_.Of(key).AddPut(key, bytes, record.deadline);
  const Deadline collectable = CollectableAt(key, record.value);
  if (collectable) versions_.AddPut(key, bytes, collectable);

  const uint64_t hash = HashKey(key);
  if (std::cmp_less(hash % TableSummary::kSampleBytes, bytes)) {
    TableSummary::Sample sample{hash,
                                {},
                                std::max(bytes, TableSummary::kSampleBytes),
                                collectable ? collectable : record.deadline};
    key.copy(sample.key_start.data(), sample.key_start.size());
    if (key.starts_with(kChangesClass) &&
        key.size() > TableSummary::kLaneStartBytes + kPositionBytes) {
      key.copy(&sample.key_start[TableSummary::kLaneStartBytes], sizeof(Stamp),
               key.size() - kPositionBytes);
    }
    summary_.samples.push_back(sample);
    sampled_keys_.Add(hash, sequence);
  } else if (sampled_keys_.Contains(hash)) {
    summary_.marks.push_back(hash);
  }
}

void TableSummarizer::AddDelete(std::string_view key) {
  TallyDelete(key, std::ssize(key));
  const uint64_t hash = HashKey(key);
  if (sampled_keys_.Contains(hash)) summary_.marks.push_back(hash);
}

void TableSummarizer::AddDeleteRange(KeyRange range, uint64_t sequence) {
  TallyDelete(range.begin, std::ssize(range.begin) + std::ssize(range.end));
  summary_.deleted_ranges.push_back({std::move(range), sequence});
}

void TableSummarizer::TallyDelete(std::string_view key, int64_t bytes) {
  whole_.AddDelete(bytes);
  keyspaces_.Of(key).AddDelete(bytes);
}

TableSummary TableSummarizer::Finish() {
  static_cast<Tally&>(summary_) = whole_.Build();
  summary_.versions = versions_.Build();
  summary_.keyspaces = keyspaces_.Build();
  if (summary_.keyspaces.size() == 1) summary_.keyspaces.clear();
  return std::move(summary_);
}

}  // namespace ebbkv::storage
