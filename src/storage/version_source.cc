#include "storage/version_source.h"

#include <rocksdb/db.h>
#include <rocksdb/sst_file_reader.h>
#include <rocksdb/wal_filter.h>

#include <algorithm>
#include <bit>
#include <queue>
#include <tuple>
#include <utility>

#include "absl/status/status_macros.h"
#include "storage/collectable.h"
#include "storage/record.h"
#include "storage/rocks_hooks.h"
#include "storage/rocks_status.h"

namespace ebbkv::storage {
namespace {

using rocksdb::Slice;

bool ComesAfter(const Version& a, const Version& b) {
  return std::tie(a.key, b.sequence) > std::tie(b.key, a.sequence);
}

Version MakeVersion(const Slice& key, uint64_t sequence, bool is_put, const Slice& value) {
  const Record record = Record::Decode(value.ToStringView()).value_or(Record());
  return {key.ToString(), sequence,        static_cast<int64_t>(key.size() + value.size()),
          is_put,         record.deadline, CollectableAt(key.ToStringView(), record.value)};
}

// Takes the data's entries out of write batches.
struct BatchReader final : rocksdb::WriteBatch::Handler {
  rocksdb::Status PutCF(uint32_t family, const Slice& key, const Slice& value) override {
    return Add(family, MakeVersion(key, sequence, /*is_put=*/true, value));
  }
  rocksdb::Status DeleteCF(uint32_t family, const Slice& key) override {
    return Add(family, MakeVersion(key, sequence, /*is_put=*/false, Slice()));
  }
  rocksdb::Status DeleteRangeCF(uint32_t, const Slice& begin, const Slice& end) override {
    ranges.push_back({{begin.ToString(), end.ToString()}, sequence++});
    return rocksdb::Status::OK();
  }
  rocksdb::Status Add(uint32_t family, Version version) {
    constexpr uint32_t kDataFamily = 0;
    if (family == kDataFamily) versions.push_back(std::move(version));
    ++sequence;
    return rocksdb::Status::OK();
  }

  uint64_t sequence = 0;
  std::vector<Version> versions;
  std::vector<DeletedRange> ranges;
};

// Sees each batch as RocksDB replays the WAL.
struct WalReader final : rocksdb::WalFilter {
  const char* Name() const override { return "ebbkv.WalReader"; }

  WalProcessingOption LogRecordFound(unsigned long long, const std::string&,
                                     const rocksdb::WriteBatch& batch, rocksdb::WriteBatch*,
                                     bool*) override {
    // A batch begins with the sequence number of its first entry, in little-endian order.
    batches.sequence = std::byteswap(ByteReader(batch.Data()).Read<uint64_t>());
    return batch.Iterate(&batches).ok() ? WalProcessingOption::kContinueProcessing
                                        : WalProcessingOption::kCorruptedRecord;
  }

  BatchReader batches;
};

}  // namespace

// Versions in order.
class VersionSource::Run {
 public:
  virtual ~Run() = default;
  // Loads the next version into `current`. False at the end.
  virtual absl::StatusOr<bool> Next() = 0;

  Version current;
};

class VersionSource::TableRun final : public Run {
 public:
  absl::Status Open(const rocksdb::SstFileMetaData& file, std::vector<DeletedRange>& ranges) {
    ABSL_RETURN_IF_ERROR(FromRocks(reader_.Open(file.directory + "/" + file.relative_filename)));
    TableSummary summary = ReadSummary(*reader_.GetTableProperties()).value_or(TableSummary());
    least_sequence_ = file.smallest_seqno;
    std::ranges::move(summary.deleted_ranges, std::back_inserter(ranges));
    return absl::OkStatus();
  }

  absl::StatusOr<bool> Next() override {
    if (iterator_) {
      iterator_->Next();
    } else {
      iterator_ = reader_.NewTableIterator();
      iterator_->SeekToFirst();
    }
    ABSL_RETURN_IF_ERROR(FromRocks(iterator_->status()));
    if (!iterator_->Valid()) return false;
    rocksdb::ParsedEntryInfo entry;
    ABSL_RETURN_IF_ERROR(FromRocks(reader_.ParseTableIteratorKey(iterator_->key(), &entry)));
    current = MakeVersion(entry.user_key, std::max(entry.sequence, least_sequence_),
                          entry.type == rocksdb::kEntryPut, iterator_->value());
    return true;
  }

 private:
  // All tables share one block cache this way.
  static const rocksdb::Options& SharedOptions() {
    static const rocksdb::Options options;
    return options;
  }

  rocksdb::SstFileReader reader_{SharedOptions()};
  std::unique_ptr<rocksdb::Iterator> iterator_;
  uint64_t least_sequence_ = 0;  // An ingested table says 0, and only the manifest knows better.
};

class VersionSource::WalRun final : public Run {
 public:
  explicit WalRun(std::vector<Version> versions) : versions_(std::move(versions)) {
    std::ranges::sort(versions_, ComesAfter);
  }

  absl::StatusOr<bool> Next() override {
    if (versions_.empty()) return false;
    current = std::move(versions_.back());
    versions_.pop_back();
    return true;
  }

 private:
  std::vector<Version> versions_;
};

VersionSource::VersionSource() = default;
VersionSource::~VersionSource() = default;

absl::StatusOr<std::unique_ptr<VersionSource>> VersionSource::Open(const std::string& db_path) {
  std::unique_ptr<VersionSource> source(new VersionSource);
  const auto wal_names = [&] {
    std::vector<std::string> names;
    rocksdb::Env::Default()->GetChildren(db_path, &names).PermitUncheckedError();
    std::erase_if(names, [](const std::string& name) { return !name.ends_with(".log"); });
    std::ranges::sort(names);
    return names;
  };
  const std::vector<std::string> wals_before = wal_names();

  WalReader wal;
  ABSL_ASSIGN_OR_RETURN(source->engine_, Engine::OpenReadOnly(db_path, wal));
  // A flush between reading the list of tables and reading the WAL would hide its writes from us.
  if (!std::ranges::includes(wal_names(), wals_before)) {
    return absl::AbortedError("the node kept flushing during the audit; try again");
  }
  source->deleted_ranges_ = std::move(wal.batches.ranges);
  source->runs_.push_back(std::make_unique<WalRun>(std::move(wal.batches.versions)));

  rocksdb::ColumnFamilyMetaData family;
  source->engine_->db().GetColumnFamilyMetaData(source->engine_->data(), &family);
  for (const auto& level : family.levels) {
    for (const auto& file : level.files) {
      auto table = std::make_unique<TableRun>();
      ABSL_RETURN_IF_ERROR(table->Open(file, source->deleted_ranges_));
      source->runs_.push_back(std::move(table));
    }
  }
  return source;
}

absl::Status VersionSource::ForEach(absl::FunctionRef<void(const Version&)> visit) {
  const auto later = [](const Run* a, const Run* b) { return ComesAfter(a->current, b->current); };
  std::priority_queue<Run*, std::vector<Run*>, decltype(later)> heads;
  const auto advance = [&](Run* run) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(const bool has_more, run->Next());
    if (has_more) heads.push(run);
    return absl::OkStatus();
  };
  for (const auto& run : runs_) ABSL_RETURN_IF_ERROR(advance(run.get()));
  while (!heads.empty()) {
    Run* run = heads.top();
    heads.pop();
    visit(run->current);
    ABSL_RETURN_IF_ERROR(advance(run));
  }
  return absl::OkStatus();
}

}  // namespace ebbkv::storage
