#include "index/rocks.h"

#include <rocksdb/cache.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>

#include <array>
#include <utility>

#include "absl/status/status_macros.h"
#include "storage/rocks_hooks.h"
#include "storage/rocks_status.h"

namespace ebbkv::index {

Rocks::Rocks(const RecordIndexOptions& options) {
  constexpr auto kCodecs = std::to_array({rocksdb::kNoCompression, rocksdb::kSnappyCompression,
                                          rocksdb::kLZ4Compression, rocksdb::kZSTD});
  options_.create_if_missing = true;
  options_.info_log = storage::NewLogger(options.log);
  options_.stats_dump_period_sec = 0;
  options_.stats_persist_period_sec = 0;
  options_.allow_fallocate = false;
  options_.max_manifest_file_size = 512 * kKiB;
  // For all the families together.
  options_.db_write_buffer_size = 64 * kMiB;
  options_.write_buffer_size = 32 * kMiB;
  options_.compression = kCodecs[std::to_underlying(options.codec)];
  if (options_.compression == rocksdb::kZSTD) options_.compression_opts.level = 1;

  rocksdb::BlockBasedTableOptions table;
  table.block_size = 8 * kKiB;
  table.block_restart_interval = 32;
  table.block_cache = rocksdb::HyperClockCacheOptions(options.cache_bytes, 0).MakeSharedCache();
  // Most of what a writer asks for is new.
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  options_.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
}

absl::StatusOr<std::unique_ptr<Rocks>> Rocks::Open(const std::string& path,
                                                   const RecordIndexOptions& options,
                                                   std::map<std::string, Handle>& handles) {
  std::unique_ptr<Rocks> rocks(new Rocks(options));
  std::vector<rocksdb::ColumnFamilyDescriptor> families = {
      {rocksdb::kDefaultColumnFamilyName, rocks->options_}};
  for (const auto& [name, handle] : handles) families.emplace_back(name, rocks->options_);
  std::vector<rocksdb::ColumnFamilyHandle*> opened;
  ABSL_RETURN_IF_ERROR(
      storage::FromRocks(rocksdb::DB::Open(rocks->options_, path, families, &opened, &rocks->db_)));
  for (rocksdb::ColumnFamilyHandle* handle : opened) handles[handle->GetName()].reset(handle);
  handles.erase(rocksdb::kDefaultColumnFamilyName);
  return rocks;
}

absl::StatusOr<Rocks::Handle> Rocks::CreateFamily() {
  rocksdb::ColumnFamilyHandle* handle = nullptr;
  // Not the partition's name, as its new family is made before its old one goes.
  const std::string name = options_.env->GenerateUniqueId();
  ABSL_RETURN_IF_ERROR(storage::FromRocks(db_->CreateColumnFamily(options_, name, &handle)));
  return Handle(handle);
}

}  // namespace ebbkv::index
