#pragma once

#include <memory>
#include <optional>
#include <string>

#include "ebbkv/record_index.h"
#include "index/hudi_table.h"
#include "support/basics.h"

namespace ebbkv {

inline RecordChange Put(const std::string& key, const std::string& file,
                        const std::string& partition = "p") {
  return {key, {partition, file, kStart}};
}
inline RecordChange Erase(const std::string& key, const std::string& partition = "p") {
  return {key, {partition}, true};
}

class IndexTest : public testing::Test {
 protected:
  hudi::FakeTable& MakeTable(int version, bool is_partitioned = false) {
    options.table = dir.path() + "/table";
    options.clock = &clock;
    options.cache_bytes = kMiB;
    return table.emplace(options.table, version, is_partitioned);
  }

  std::string replica_path() const { return dir.path() + "/replica"; }

  absl::Status TryOpen() {
    index.reset();
    auto opened = RecordIndex::Open(replica_path(), options);
    if (!opened.ok()) return opened.status();
    index = *std::move(opened);
    return absl::OkStatus();
  }
  void Open() { CHECK_OK(TryOpen()); }

  // The file id, "(absent)", or the error.
  std::string FileOf(const std::string& key, const std::string& partition = "p") const {
    const auto found = index->Get(key, partition);
    if (!found.ok()) return std::string(found.status().message());
    return *found ? (*found)->file_id : "(absent)";
  }

  hudi::FakeTable::Records Loaded() const {
    hudi::FakeTable::Records records;
    CHECK_OK(index->ForEach([&](std::string_view key, const RecordLocation& location) {
      records[{index->is_partitioned() ? location.partition : "", std::string(key)}] = location;
      return absl::OkStatus();
    }));
    return records;
  }

  RecordIndexStats Stats() const { return ValueOrDie(index->GetStats()); }

  TempDir dir;
  ManualClock clock{kStart};
  RecordIndexOptions options;
  std::optional<hudi::FakeTable> table;
  std::unique_ptr<RecordIndex> index;
};

}  // namespace ebbkv
