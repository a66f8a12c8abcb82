#include "storage/range_copy.h"

#include <rocksdb/db.h>
#include <rocksdb/sst_file_reader.h>
#include <rocksdb/sst_file_writer.h>

#include <filesystem>
#include <optional>
#include <utility>

#include "absl/status/status_macros.h"
#include "storage/rocks_status.h"

namespace ebbkv::storage {
namespace {

constexpr size_t kChunkBytes = kMiB;
// Before compression. Smaller ones could fill level 0, which stops writes.
constexpr size_t kTableBytes = 32 * kMiB;

rocksdb::Options OptionsOf(const Store& store) {
  return store.engine().db().GetOptions(store.engine().data());
}

}  // namespace

struct RangeExport::Impl {
  // Leaves the iterator at a record that is to be sent, or else at the end of its range.
  absl::Status SkipExpired() const {
    for (; iterator->Valid(); iterator->Next()) {
      const auto record = Record::Decode(iterator->value().ToStringView());
      if (!record || !HasPassed(record->deadline, floor) ||
          feed_terms->Spares(iterator->key().ToStringView(), *record)) {
        break;
      }
    }
    return FromRocks(iterator->status());
  }

  // False if no record is left. A table that spanned two ranges would overlap all between them.
  absl::StatusOr<bool> BuildTable() {
    while (!iterator->Valid()) {
      if (next_range == ranges.size()) return false;
      end = ranges[next_range].end;
      iterator->Seek(ranges[next_range++].begin);
      ABSL_RETURN_IF_ERROR(SkipExpired());
    }
    rocksdb::SstFileWriter writer({}, OptionsOf(store), store.engine().data());
    ABSL_RETURN_IF_ERROR(FromRocks(writer.Open(scratch)));
    for (size_t bytes = 0; iterator->Valid() && bytes < kTableBytes;) {
      bytes += iterator->key().size() + iterator->value().size();
      ABSL_RETURN_IF_ERROR(FromRocks(writer.Put(iterator->key(), iterator->value())));
      iterator->Next();
      ABSL_RETURN_IF_ERROR(SkipExpired());
    }
    ABSL_RETURN_IF_ERROR(FromRocks(writer.Finish()));
    ABSL_RETURN_IF_ERROR(FromRocks(store.env().NewSequentialFile(scratch, &table, {})));
    ++tables;
    return true;
  }

  const Store& store;
  const std::vector<KeyRange> ranges;
  const Time floor;
  const std::string scratch;
  const std::shared_ptr<const FeedTerms> feed_terms = store.feed_terms();
  size_t next_range = 0;
  rocksdb::Slice end;
  std::unique_ptr<rocksdb::Iterator> iterator;
  std::unique_ptr<rocksdb::SequentialFile> table;
  uint32_t tables = 0;
};

RangeExport::RangeExport(const Store& store, std::vector<KeyRange> ranges, Time floor,
                         std::string scratch)
    : impl_(std::make_unique<Impl>(store, std::move(ranges), floor, std::move(scratch))) {
  rocksdb::ReadOptions options;
  options.iterate_upper_bound = &impl_->end;
  options.fill_cache = false;
  impl_->iterator.reset(store.engine().db().NewIterator(options, store.engine().data()));
}

RangeExport::~RangeExport() {
  impl_->store.env().DeleteFile(impl_->scratch).PermitUncheckedError();
}

absl::StatusOr<TableChunk> RangeExport::Next() {
  while (true) {
    if (impl_->table != nullptr) {
      TableChunk chunk{impl_->tables - 1, std::string(kChunkBytes, '\0')};
      rocksdb::Slice read;
      ABSL_RETURN_IF_ERROR(FromRocks(impl_->table->Read(kChunkBytes, &read, chunk.bytes.data())));
      chunk.bytes.resize(read.size());
      if (!read.empty()) return chunk;
      impl_->table.reset();
    }
    ABSL_ASSIGN_OR_RETURN(const bool built, impl_->BuildTable());
    if (!built) return TableChunk{impl_->tables, ""};
  }
}

struct RangeImport::File {
  std::string path;
  std::unique_ptr<rocksdb::WritableFile> writer;
};

RangeImport::RangeImport(const Store& store, std::string directory)
    : store_(store), directory_(std::move(directory)) {}

RangeImport::~RangeImport() {
  std::error_code ignored;
  if (!kept_) std::filesystem::remove_all(directory_, ignored);
}

absl::Status RangeImport::Add(const TableChunk& chunk) {
  rocksdb::Env& env = store_.env();
  if (chunk.table == tables_) {
    ABSL_RETURN_IF_ERROR(tables_ == 0 ? FromRocks(env.CreateDir(directory_)) : CloseTable());
    if (chunk.bytes.empty()) {
      ABSL_RETURN_IF_ERROR(SyncDirectory(env, directory_));
      return SyncDirectory(env, directory_ + "/..");
    }
    file_ = std::make_unique<File>(absl::StrCat(directory_, "/", tables_++, ".sst"));
    ABSL_RETURN_IF_ERROR(FromRocks(env.NewWritableFile(file_->path, &file_->writer, {})));
  }
  if (file_ == nullptr || chunk.table + 1 != tables_) {
    return absl::InvalidArgumentError("the chunks of a snapshot came out of order");
  }
  return FromRocks(file_->writer->Append(chunk.bytes));
}

absl::Status RangeImport::CloseTable() {
  const std::unique_ptr<File> file = std::move(file_);
  ABSL_RETURN_IF_ERROR(FromRocks(file->writer->Sync()));
  ABSL_RETURN_IF_ERROR(FromRocks(file->writer->Close()));
  rocksdb::SstFileReader reader({});
  ABSL_RETURN_IF_ERROR(FromRocks(reader.Open(file->path)));
  return FromRocks(reader.VerifyChecksum());
}

absl::Status Ingest(Store& store, const std::string& directory) {
  Engine& engine = store.engine();
  std::vector<std::string> paths;
  ABSL_RETURN_IF_ERROR(FromRocks(store.env().GetChildren(directory, &paths)));
  if (paths.empty()) return absl::OkStatus();
  for (std::string& path : paths) {
    path = absl::StrCat(directory, "/", path);
    ABSL_RETURN_IF_ERROR(AddSamplesOf(path, store.env(), engine.db().GetLatestSequenceNumber() + 1,
                                      engine.state().sampled_keys));
  }
  ABSL_RETURN_IF_ERROR(engine.Ingest(paths));
  return store.LoadFeedTerms();
}

}  // namespace ebbkv::storage
