ebbkv_layer(storage
  audit.cc census.cc compaction_job.cc data_dir.cc digest.cc disk_guard.cc engine.cc
  expiry_histogram.cc estimate.cc feed_terms.cc floor_file.cc inflow.cc journal.cc keyspace_tally.cc
  range_copy.cc range_floors.cc reclaim_plan.cc reclaimer.cc record_cache.cc
  rocks_crc.cc rocks_hooks.cc safe_point.cc staged_table.cc store.cc store_reads.cc store_view.cc
  table_file.cc table_set.cc table_summary.cc
  unflushed_writes.cc version_source.cc write_timeline.cc)
target_include_directories(ebbkv_storage SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(ebbkv_storage PUBLIC ebbkv_base PRIVATE Crc32c::crc32c RocksDB::rocksdb)

# For rocks_crc.cc. Programs that use the installed library keep their RocksDB as it is.
set(extend_crc _ZN7rocksdb6crc32c6ExtendEjPKcm)
target_link_options(ebbkv_storage INTERFACE
  $<BUILD_INTERFACE:LINKER:--wrap=${extend_crc}> $<BUILD_INTERFACE:LINKER:--undefined=__wrap_${extend_crc}>)
