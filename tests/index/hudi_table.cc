#include "index/hudi_table.h"

#include <filesystem>
#include <fstream>
#include <ranges>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "hudi/routing.h"
#include "index/hudi_files.h"

namespace ebbkv::hudi {
namespace {

namespace fs = std::filesystem;

void RemoveFilesIf(const std::string& directory, const auto& is_doomed) {
  for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(directory), {})) {
    if (fs::is_regular_file(file) && is_doomed(file.filename().string())) fs::remove(file);
  }
}

}  // namespace

void WriteBytes(const std::string& path, std::string_view bytes, bool appends) {
  fs::create_directories(fs::path(path).parent_path());
  CHECK(std::ofstream(path, appends ? std::ios::app : std::ios::trunc) << bytes << std::flush);
}

FakeTable::FakeTable(std::string path, int version, bool is_partitioned, size_t shards)
    : path_(std::move(path)), version_(version), is_partitioned_(is_partitioned), shards_(shards) {
  WriteBytes(path_ + "/.hoodie/hoodie.properties",
             absl::StrCat("#A comment\r\nhoodie.table.version=", version,
                          "\r\nhoodie.table.metadata.partitions=files,record_index\n"));
  if (is_partitioned) {
    WriteBytes(
        path_ + "/.hoodie/.index_defs/index.json",
        R"({"indexDefinitions":{"record_index":{"indexOptions":{"isPartitioned":"true"}}}})");
  }
  fs::create_directories(TimelinePath(false));
  WriteBytes(index_path() + "/.hoodie_partition_metadata", "");
  const std::string first = version == 6 ? "00000000000000011" : "00000000000000002";
  if (!is_partitioned) StartGroups("", first);
  Mark(true, first, "deltacommit", true);
}

std::string FakeTable::NewInstant() { return absl::StrCat(clock_ += 1000); }

std::string FakeTable::GroupId(const std::string& partition, size_t shard) const {
  const std::string escaped =
      absl::StrReplaceAll(partition, {{"/", "%2F"}, {"=", "%3D"}, {"_", "%5F"}, {"-", "%2D"}});
  return absl::StrFormat("record-index-%s%04d-0", is_partitioned_ ? escaped + "-" : "", shard);
}

std::string FakeTable::TimelinePath(bool of_metadata) const {
  return absl::StrCat(path_, of_metadata ? "/.hoodie/metadata" : "", "/.hoodie",
                      version_ > 6 ? "/timeline" : "");
}

void FakeTable::Mark(bool of_metadata, const std::string& instant, const std::string& action,
                     bool is_complete) {
  const std::string stem = absl::StrCat(TimelinePath(of_metadata), "/", instant);
  WriteBytes(absl::StrCat(stem, ".", action, ".requested"), "");
  if (is_complete) {
    WriteBytes(absl::StrCat(stem, version_ > 6 ? "_" + NewInstant() : "", ".", action), "");
  }
}

void FakeTable::Unmark(const std::string& instant) const {
  for (const bool of_metadata : {false, true}) {
    RemoveFilesIf(TimelinePath(of_metadata),
                  [&](const std::string& name) { return name.starts_with(instant); });
  }
}

void FakeTable::StartGroups(const std::string& partition, const std::string& instant) {
  if (!slices_.try_emplace(partition, instant).second) return;
  for (size_t shard = 0; shard < shards_; ++shard) {
    AppendToLog(partition, shard, instant,
                FrameBlock(kDeleteBlock, {{kInstantHeader, instant}}, EncodeDeletes({})));
  }
}

void FakeTable::AppendToLog(const std::string& partition, size_t shard, const std::string& instant,
                            const std::string& bytes) {
  WriteBytes(absl::StrCat(index_path(), "/.", GroupId(partition, shard), "_",
                          version_ > 6 ? instant : slices_.at(partition), ".log.1_0-1-2"),
             bytes, /*appends=*/true);
}

std::string FakeTable::Prepare(const Changes& changes) {
  std::string instant = NewInstant();
  Mark(false, instant, "commit", false);
  std::map<std::pair<std::string, size_t>, std::map<std::string, RecordChange>> groups;
  for (const RecordChange& change : changes) {
    groups[{is_partitioned_ ? change.location.partition : "", ShardOf(change.key, shards_)}]
          [change.key] = change;
  }
  for (const auto& [group, by_key] : groups) {
    HFileWriter records(/*block_bytes=*/300);
    std::vector<std::string> deletes;
    for (const auto& [key, change] : by_key | std::views::reverse) {
      if (change.is_delete) deletes.push_back(key);
    }
    for (const auto& [key, change] : by_key) {
      if (!change.is_delete) records.Add(key, EncodeLocation(change.location));
    }
    const Header header = {{kInstantHeader, instant}};
    StartGroups(group.first, instant);
    AppendToLog(
        group.first, group.second, instant,
        FrameBlock(kHFileBlock, header, records.Finish()) +
            (deletes.empty() ? "" : FrameBlock(kDeleteBlock, header, EncodeDeletes(deletes))));
  }
  Mark(true, instant, "deltacommit", true);
  prepared_[instant] = changes;
  return instant;
}

void FakeTable::Complete(const std::string& instant) {
  Mark(false, instant, "commit", true);
  committed_.insert(prepared_.extract(instant));
}

void FakeTable::RollBack(const std::string& instant) {
  const std::string rollback = NewInstant();
  prepared_.erase(instant);
  committed_.erase(instant);
  Unmark(instant);
  if (version_ > 6) {
    RemoveFilesIf(index_path(), [&](const std::string& name) { return name.contains(instant); });
    std::erase_if(slices_, [&](const auto& slice) { return slice.second == instant; });
  }
  for (const std::string& partition : slices_ | std::views::keys) {
    for (size_t shard = 0; version_ == 6 && shard < shards_; ++shard) {
      AppendToLog(
          partition, shard, rollback,
          FrameBlock(kCommandBlock,
                     {{kInstantHeader, rollback}, {kTargetHeader, instant}, {kCommandHeader, "0"}},
                     ""));
    }
  }
  for (const bool of_metadata : {false, true}) Mark(of_metadata, rollback, "rollback", true);
}

std::string FakeTable::NewBaseInstant() {
  std::string instant = NewInstant();
  Mark(true, instant, "commit", true);
  return instant;
}

std::string FakeTable::BasePath(const std::string& partition, size_t shard,
                                const std::string& instant) const {
  return absl::StrCat(index_path(), "/", GroupId(partition, shard), "_0-1-2_", instant, ".hfile");
}

void FakeTable::Compact(bool completes) {
  const std::string instant = NewInstant() + (version_ == 6 ? "001" : "");
  const Records all = records();
  for (auto& [partition, slice] : slices_) {
    std::vector<HFileWriter> bases(shards_, HFileWriter(/*block_bytes=*/300));
    for (const auto& [name, location] : all) {
      // One that is cut short has only some of its records.
      if (name.first == partition && completes) {
        bases[ShardOf(name.second, shards_)].Add(name.second, EncodeLocation(location));
      }
    }
    for (size_t shard = 0; shard < shards_; ++shard) {
      WriteBytes(BasePath(partition, shard, instant), bases[shard].Finish());
    }
    slice = instant;
  }
  Mark(true, instant, completes ? "commit" : "compaction", completes);
  if (completes) compacted_at_ = instant;
}

void FakeTable::Clean() {
  RemoveFilesIf(index_path(), [&](const std::string& name) {
    const size_t end = name.contains(".log.") ? name.rfind(".log.") : name.rfind('.');
    const size_t begin = name.rfind('_', end) + 1;
    return name.contains("record-index") && name.substr(begin, end - begin) < compacted_at_;
  });
}

void FakeTable::BeginToClean(const std::string& instant) {
  Mark(true, NewInstant(), "clean", false);
  RemoveFilesIf(index_path(), [&](const std::string& name) { return name.contains(instant); });
}

void FakeTable::Archive() {
  if (committed_.empty()) return;
  for (const bool of_metadata : {false, true}) {
    RemoveFilesIf(TimelinePath(of_metadata), [&](const std::string& name) {
      return name.substr(0, 17) < committed_.rbegin()->first && !name.contains("compaction");
    });
  }
}

FakeTable::Records FakeTable::records() const {
  Records all;
  for (const RecordChange& change : committed_ | std::views::values | std::views::join) {
    const std::pair name(is_partitioned_ ? change.location.partition : "", change.key);
    all[name] = change.location;
    if (change.is_delete) all.erase(name);
  }
  return all;
}

}  // namespace ebbkv::hudi
