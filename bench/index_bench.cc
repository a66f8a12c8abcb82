// The record index beside a plain RocksDB that is laid out as Hudi's own replica.
// Arguments: a scratch directory, "uuid" or "time", the number of records, and the number of
// rounds. It prints one JSON object, for bench/record_index.py.

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <random>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/thread_pool.h"
#include "ebbkv/record_index.h"
#include "hudi/routing.h"
#include "hudi/slice_reader.h"
#include "hudi/table.h"
#include "index/hudi_files.h"
#include "index/hudi_table.h"
#include "storage/data_dir.h"

namespace ebbkv {
namespace {

constexpr size_t kShards = 10;
constexpr size_t kFileGroups = 1000;
constexpr size_t kBatchKeys = 1000;
constexpr size_t kBatches = 500;

using Keys = std::span<const std::string_view>;

struct Sample {
  std::string key;
  size_t group;
};

double SecondsOf(const auto& work) {
  const auto began = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

void ForEachShard(const auto& work) {
  ThreadPool threads("bench", static_cast<int>(std::thread::hardware_concurrency()));
  for (size_t shard = 0; shard < kShards; ++shard) threads.Run([&, shard] { work(shard); });
}

std::string RandomUuid(std::mt19937_64& random) {
  std::string text =
      absl::StrFormat("%016x%016x", (random() & ~0xf000ULL) | 0x4000, random() >> 2 | 1ULL << 63);
  for (const size_t dash : {8, 13, 18, 23}) text.insert(dash, 1, '-');
  return text;
}

// UUIDs lie in any file group. Keys in the order of time fill them eight at once.
std::vector<Sample> MakeSamples(bool is_uuid, size_t count) {
  std::mt19937_64 random(1);
  std::vector<Sample> samples;
  samples.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    const size_t first_open = i * kFileGroups / count / 8 * 8;
    samples.push_back(
        is_uuid ? Sample{RandomUuid(random), random() % kFileGroups}
                : Sample{absl::StrFormat("%d-%08x", 1'800'000'000'000 + 3 * i, random() >> 32),
                         first_open + random() % 8});
  }
  return samples;
}

void WriteBases(hudi::FakeTable& table, const std::string& partition,
                std::span<const Sample> samples) {
  std::mt19937_64 random(2);
  std::vector<std::string> values;
  for (size_t group = 0; group < kFileGroups; ++group) {
    const std::string day = absl::StrFormat("2027/01/%02d", 1 + group * 30 / kFileGroups);
    values.push_back(
        hudi::EncodeLocation({partition.empty() ? day : partition, RandomUuid(random) + "-0",
                              Time(Millis(1'800'000'000'000 + group / 2 * 60'007))}));
  }
  const std::string instant = table.NewBaseInstant();
  ForEachShard([&](size_t shard) {
    std::vector<const Sample*> own;
    for (const Sample& sample : samples) {
      if (hudi::ShardOf(sample.key, kShards) == shard) own.push_back(&sample);
    }
    std::ranges::sort(own, {}, &Sample::key);
    hudi::HFileWriter base;
    for (const Sample* sample : own) base.Add(sample->key, values[sample->group]);
    hudi::WriteBytes(table.BasePath(partition, shard, instant), base.Finish());
  });
}

// It gets our reader and our threads, the same cache and filter, and writes in batches without a
// WAL.
class Plain {
 public:
  Plain(const std::string& path, const std::string& table_path) {
    rocksdb::Options options;
    options.create_if_missing = true;
    options.compression = rocksdb::kSnappyCompression;
    options.IncreaseParallelism(4);
    rocksdb::BlockBasedTableOptions layout;
    layout.block_cache =
        rocksdb::HyperClockCacheOptions(RecordIndexOptions().cache_bytes, 0).MakeSharedCache();
    layout.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
    options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(layout));
    CHECK(rocksdb::DB::Open(options, path, &db_).ok());
    const hudi::TableView view = hudi::TableView::Take(FileSystem::Local(), table_path).value();
    ForEachShard([&](size_t shard) {
      const hudi::FileGroup& group = view.groups.at("").at(shard);
      Load(hudi::Slicer()
               .Cut(group, hudi::Slicer::NewestBase(group, view.timelines), view.timelines)
               .value());
    });
    CHECK(db_->Flush({}).ok());
  }

  int64_t CompactedBytes() {
    CHECK(db_->CompactRange({}, nullptr, nullptr).ok());
    uint64_t bytes = 0;
    db_->GetIntProperty(rocksdb::DB::Properties::kLiveSstFilesSize, &bytes);
    return static_cast<int64_t>(bytes);
  }

  size_t CountFound(Keys keys) {
    const std::vector<rocksdb::Slice> slices(keys.begin(), keys.end());
    std::vector<rocksdb::PinnableSlice> values(keys.size());
    std::vector<rocksdb::Status> outcomes(keys.size());
    db_->MultiGet({}, db_->DefaultColumnFamily(), keys.size(), slices.data(), values.data(),
                  outcomes.data());
    return std::ranges::count_if(outcomes, &rocksdb::Status::ok);
  }

 private:
  void Load(const hudi::Slice& slice) {
    rocksdb::WriteOptions without_wal;
    without_wal.disableWAL = true;
    rocksdb::WriteBatch batch;
    std::string value;
    const auto put = [&](std::string_view key, const hudi::Record& record, const hudi::Extent&) {
      // The partition, the instant as 17 digits, and the file id as 20 bytes.
      value.clear();
      AppendSized(value, record.partition);
      AppendSized(value, absl::AlphaNum(record.instant_ms + 20'268'000'000'000'000).Piece());
      AppendBigEndian(value, record.high_bits);
      AppendBigEndian(value, record.low_bits);
      AppendBigEndian(value, static_cast<int32_t>(record.file_index));
      CHECK(batch.Put(key, value).ok());
      if (batch.Count() < kBatchKeys) return absl::OkStatus();
      CHECK(db_->Write(without_wal, &batch).ok());
      batch.Clear();
      return absl::OkStatus();
    };
    CHECK_OK(hudi::ReadSlice(slice, put, [](int64_t) {}));
    CHECK(db_->Write(without_wal, &batch).ok());
  }

  std::unique_ptr<rocksdb::DB> db_;
};

// Keys a second, after as many to warm the cache. All of them exist.
double LookupRate(std::span<const Sample> samples, const auto& count_found) {
  std::mt19937_64 random(3);
  std::vector<std::string_view> keys(2 * kBatches * kBatchKeys);
  for (std::string_view& key : keys) key = samples[random() % samples.size()].key;
  const auto look_up = [&](size_t first) {
    for (size_t batch = first; batch < first + kBatches; ++batch) {
      CHECK_EQ(count_found(Keys(keys).subspan(batch * kBatchKeys, kBatchKeys)), kBatchKeys);
    }
  };
  look_up(0);
  return kBatches * kBatchKeys / SecondsOf([&] { look_up(kBatches); });
}

std::string MeasureRound(const std::string& home, std::span<const Sample> samples) {
  const RecordIndexOptions options{.table = home + "/table"};
  std::unique_ptr<RecordIndex> index;
  const double seconds =
      SecondsOf([&] { index = RecordIndex::Open(home + "/ours", options).value(); });
  const RecordIndexStats stats = index->GetStats().value();
  CHECK_EQ(stats.records, std::ssize(samples));
  const double rate = LookupRate(samples, [&](Keys keys) -> size_t {
    return std::ranges::count_if(index->MultiGet(keys).value(),
                                 &std::optional<RecordLocation>::has_value);
  });
  CHECK_OK(index->Close());
  const int64_t bytes = storage::DataDir::AllocatedBytes(home + "/ours");

  std::optional<Plain> plain;
  const double plain_seconds = SecondsOf([&] { plain.emplace(home + "/plain", options.table); });
  const int64_t plain_bytes = plain->CompactedBytes();
  const double plain_rate = LookupRate(samples, [&](Keys keys) { return plain->CountFound(keys); });
  plain.reset();
  for (const char* name : {"/ours", "/plain"}) std::filesystem::remove_all(home + name);
  return absl::StrFormat(
      R"({"source_bytes":%d,"bytes":[%d,%d],"seconds":[%f,%f],"lookups":[%f,%f]})",
      stats.source_base_bytes, bytes, plain_bytes, seconds, plain_seconds, rate, plain_rate);
}

std::string MeasureDrop(const std::string& home, std::span<const Sample> samples) {
  const std::string name = absl::StrCat(home, "/", samples.size());
  hudi::FakeTable table(name + "-table", /*version=*/9, /*is_partitioned=*/true, kShards);
  WriteBases(table, "p", samples);
  const auto index = RecordIndex::Open(name, {.table = table.path()}).value();
  CHECK_OK(index->LoadPartition("p"));
  const int64_t before = storage::DataDir::AllocatedBytes(name);
  const double seconds = SecondsOf([&] { CHECK_OK(index->DropPartition("p")); });
  return absl::StrFormat(R"({"records":%d,"before":%d,"after":%d,"seconds":%f})", samples.size(),
                         before, storage::DataDir::AllocatedBytes(name), seconds);
}

void Measure(const std::string& home, bool is_uuid, size_t count, size_t rounds) {
  const std::vector<Sample> samples = MakeSamples(is_uuid, count);
  hudi::FakeTable table(home + "/table", /*version=*/9, /*is_partitioned=*/false, kShards);
  WriteBases(table, "", samples);
  std::vector<std::string> results(rounds);
  for (std::string& result : results) result = MeasureRound(home, samples);
  const std::string drops = is_uuid ? MeasureDrop(home, std::span(samples).first(count / 100)) +
                                          "," + MeasureDrop(home, samples)
                                    : "";
  absl::PrintF("{\"rounds\":[%s],\"drops\":[%s]}\n", absl::StrJoin(results, ","), drops);
}

}  // namespace
}  // namespace ebbkv

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv, argv + argc);
  ebbkv::Measure(arguments.at(1), arguments.at(2) == "uuid", std::stoul(arguments.at(3)),
                 std::stoul(arguments.at(4)));
}
