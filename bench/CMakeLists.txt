# These share sources with the tests, but are not defined among them, where all is unoptimised.
set(tests ${PROJECT_SOURCE_DIR}/tests)
include_directories(${tests})

find_package(ZLIB REQUIRED)
add_executable(index_bench EXCLUDE_FROM_ALL
  index_bench.cc ${tests}/index/hudi_files.cc ${tests}/index/hudi_table.cc)
ebbkv_compile_as_one(index_bench)
target_link_libraries(index_bench PRIVATE ebbkv_index RocksDB::rocksdb ZLIB::ZLIB)

add_executable(scheduler_bench EXCLUDE_FROM_ALL
  scheduler_bench.cc ${tests}/placement/model_cluster.cc ${tests}/placement/step_rules.cc)
target_link_libraries(scheduler_bench PRIVATE ebbkv_scheduler)
