#include "storage/table_file.h"

#include <rocksdb/env.h>
#include <rocksdb/iterator.h>
#include <rocksdb/sst_file_reader.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/table_properties.h>

#include <utility>

#include "absl/status/status_macros.h"
#include "storage/engine.h"
#include "storage/rocks_hooks.h"
#include "storage/rocks_status.h"

namespace ebbkv::storage {
namespace {

constexpr const char* kFileInMemory = "/table.sst";

class TableInMemory {
 public:
  rocksdb::Status Open(std::string_view file) {
    rocksdb::Options options;
    options.env = env_.get();
    reader_ = std::make_unique<rocksdb::SstFileReader>(options);
    const rocksdb::Status copied = rocksdb::WriteStringToFile(env_.get(), file, kFileInMemory);
    return copied.ok() ? reader_->Open(kFileInMemory) : copied;
  }

  rocksdb::SstFileReader& reader() const { return *reader_; }

  std::unique_ptr<rocksdb::Iterator> Iterate() const {
    rocksdb::ReadOptions options;
    options.fill_cache = false;
    return std::unique_ptr<rocksdb::Iterator>(reader_->NewIterator(options));
  }

 private:
  std::unique_ptr<rocksdb::Env> env_{rocksdb::NewMemEnv(rocksdb::Env::Default())};
  std::unique_ptr<rocksdb::SstFileReader> reader_;
};

absl::Status Unfit(std::string_view cause) {
  return absl::InvalidArgumentError(
      absl::StrCat("the table is damaged or not EbbKV's (", cause, "); build it again"));
}

}  // namespace

struct TableBuilder::Impl {
  explicit Impl(Compression compression) : writer({}, OptionsFor(compression)) {}

  rocksdb::Options OptionsFor(Compression compression) {
    rocksdb::Options options({}, TableOptions(compression, state));
    options.env = env.get();
    return options;
  }

  std::unique_ptr<rocksdb::Env> env{rocksdb::NewMemEnv(rocksdb::Env::Default())};
  EngineState state;
  rocksdb::SstFileWriter writer;
};

TableBuilder::TableBuilder(Compression compression) : impl_(std::make_unique<Impl>(compression)) {}

TableBuilder::~TableBuilder() = default;

absl::Status TableBuilder::Add(std::string_view key, const Record& record) {
  if (records_++ == 0) ABSL_RETURN_IF_ERROR(FromRocks(impl_->writer.Open(kFileInMemory)));
  encoded_.assign(record.value).append(record.Trailer());
  record_bytes_ += std::ssize(key) + std::ssize(encoded_);
  return FromRocks(impl_->writer.Put(key, encoded_));
}

absl::StatusOr<std::string> TableBuilder::Finish() {
  std::string file;
  if (records_ == 0) return file;
  ABSL_RETURN_IF_ERROR(FromRocks(impl_->writer.Finish()));
  file.reserve(impl_->writer.FileSize());
  ABSL_RETURN_IF_ERROR(
      FromRocks(rocksdb::ReadFileToString(impl_->env.get(), kFileInMemory, &file)));
  return file;
}

absl::Status ReadTable(std::string_view file, TableVisitor visit) {
  if (file.empty()) return absl::OkStatus();
  TableInMemory table;
  ABSL_RETURN_IF_ERROR(FromRocks(table.Open(file)));
  const auto it = table.Iterate();
  for (it->SeekToFirst(); it->Valid(); it->Next()) {
    const auto record = Record::Decode(it->value().ToStringView());
    if (!record) return BadRecord();
    ABSL_RETURN_IF_ERROR(visit(it->key().ToStringView(), *record));
  }
  return FromRocks(it->status());
}

absl::StatusOr<LoadedTable> InspectTable(std::string file) {
  TableInMemory table;
  rocksdb::Status status = table.Open(file);
  if (status.ok()) status = table.reader().VerifyChecksum();
  if (!status.ok()) return Unfit(status.ToString());
  const auto properties = table.reader().GetTableProperties();
  const std::optional<TableSummary> summary = ReadSummary(*properties);
  if (!summary) return Unfit("it has no summary");
  if (properties->num_deletions > 0 || properties->num_merge_operands > 0) {
    return Unfit("it has more than puts");
  }

  LoadedTable loaded{.record_bytes = summary->record_bytes,
                     .first_deadline = summary->expiry.first_deadline(),
                     .last_deadline = summary->expiry.last_deadline()};
  const auto it = table.Iterate();
  it->SeekToFirst();
  if (it->Valid()) loaded.range.begin = it->key().ToString();
  it->SeekToLast();
  if (!it->Valid() || loaded.range.begin.empty()) return Unfit("it has no keys");
  loaded.range.end = Successor(it->key().ToStringView());
  loaded.file = std::move(file);
  return loaded;
}

}  // namespace ebbkv::storage
