find_package(GTest REQUIRED)
include(GoogleTest)

# Optimising test bodies would only slow the build.
add_compile_options(-O0)

ebbkv_precompile(test HEADERS ${EBBKV_COMMON_HEADERS} <gmock/gmock.h> <gtest/gtest.h>
                      LIBRARIES absl::statusor GTest::gmock_main)

add_library(ebbkv_test_support STATIC support/basics.cc support/faulty_disk.cc support/node_test.cc)
ebbkv_compile_as_one(ebbkv_test_support)
ebbkv_use_headers(ebbkv_test_support test)
target_include_directories(ebbkv_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ebbkv_test_support PUBLIC ebbkv_redis GTest::gmock_main RocksDB::rocksdb)

add_library(ebbkv_simulation STATIC cluster/nemesis.cc cluster/sim_cluster.cc)
ebbkv_compile_as_one(ebbkv_simulation)
ebbkv_use_headers(ebbkv_simulation test)
target_link_libraries(ebbkv_simulation PUBLIC ebbkv_cluster ebbkv_test_support)

find_package(ZLIB REQUIRED)
add_library(ebbkv_fake_hudi STATIC index/hudi_files.cc index/hudi_table.cc)
ebbkv_compile_as_one(ebbkv_fake_hudi)
ebbkv_generate_code_alike(ebbkv_fake_hudi)
target_include_directories(ebbkv_fake_hudi PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ebbkv_fake_hudi PUBLIC ebbkv_index PRIVATE ZLIB::ZLIB)
add_executable(make_hudi_table index/make_table.cc)
target_link_libraries(make_hudi_table PRIVATE ebbkv_fake_hudi)
add_executable(read_hudi_samples index/read_samples.cc)
target_link_libraries(read_hudi_samples PRIVATE ebbkv_hudi)

add_custom_target(unit_tests)

# ebbkv_test(LAYER FILES...) makes one test program for a layer.
function(ebbkv_test layer)
  list(TRANSFORM ARGN PREPEND ${layer}/ OUTPUT_VARIABLE sources)
  add_executable(${layer}_test ${sources})
  ebbkv_compile_as_one(${layer}_test)
  ebbkv_use_headers(${layer}_test test)
  target_link_libraries(${layer}_test PRIVATE ebbkv_test_support)
  if(EBBKV_SANITIZE STREQUAL thread)
    target_sources(${layer}_test PRIVATE support/tsan_bridge.cc)
    target_link_options(${layer}_test PRIVATE -rdynamic)
  endif()
  add_dependencies(unit_tests ${layer}_test)
  gtest_discover_tests(${layer}_test DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
endfunction()

ebbkv_test(base cork_test.cc inbox_test.cc latency_test.cc text_test.cc
  time_keeper_test.cc units_test.cc)
ebbkv_test(storage data_dir_test.cc reclaim_plan_test.cc record_cache_test.cc rocks_crc_test.cc
  summary_test.cc)
ebbkv_test(kv db_test.cc durability_test.cc estimate_test.cc expiry_test.cc model_test.cc
  reclaim_test.cc traversal_test.cc)
ebbkv_test(redis resp_parser_test.cc scan_test.cc session_test.cc)
ebbkv_test(raft log_store_test.cc)
ebbkv_test(cluster history.cc member_test.cc merge_test.cc recovery_test.cc replication_test.cc
  reshaping_test.cc simulation_test.cc time_test.cc)
ebbkv_test(transactions locking_test.cc sim_client.cc sim_router.cc simulation_test.cc
  versions_simulation_test.cc workloads.cc)
ebbkv_test(txn collecting_test.cc committing_test.cc reading_test.cc waiting_test.cc)
ebbkv_test(placement placement_test.cc)
ebbkv_test(changes feeds_test.cc)
ebbkv_test(coordinator codec_test.cc maps_test.cc peers_test.cc threads_test.cc)
ebbkv_test(query query_test.cc)
ebbkv_test(recovery recovery_test.cc)
ebbkv_test(doctor findings_test.cc)
ebbkv_test(tikv pressure_test.cc raw_expiry_test.cc)
ebbkv_test(admin admin_test.cc)
ebbkv_test(client client_test.cc)
ebbkv_test(import files_test.cc reading.cc rules_test.cc sorter_test.cc sql_test.cc)
ebbkv_test(binlog events_test.cc gtid_test.cc statement_test.cc)
ebbkv_test(index reading_test.cc replica_test.cc)
target_link_libraries(raft_test PRIVATE ebbkv_raft)
target_link_libraries(cluster_test PRIVATE ebbkv_simulation)
target_link_libraries(transactions_test PRIVATE ebbkv_simulation ebbkv_coordinator)
target_link_libraries(placement_test PRIVATE ebbkv_placement)
target_link_libraries(txn_test PRIVATE ebbkv_txn)
target_link_libraries(changes_test PRIVATE ebbkv_feed)
target_link_libraries(coordinator_test PRIVATE ebbkv_coordinator)
target_link_libraries(query_test PRIVATE ebbkv_query)
target_link_libraries(recovery_test PRIVATE ebbkv_simulation ebbkv_recovery)
target_link_libraries(doctor_test PRIVATE ebbkv_doctor)
target_link_libraries(tikv_test PRIVATE ebbkv_client ebbkv_tikv)
target_link_libraries(admin_test PRIVATE ebbkv_admin_parts)
target_link_libraries(client_test PRIVATE ebbkv_client ebbkv_tikv)
target_link_libraries(import_test PRIVATE ebbkv_import)
target_link_libraries(index_test PRIVATE ebbkv_fake_hudi)
target_link_libraries(binlog_test PRIVATE ebbkv_statement)
include(placement/scheduler.cmake)

# `./dev fuzz` builds the fuzzers with clang, and the package test builds the example from outside.
# They and the bridge are named here so that clang-tidy sees them.
add_library(linted_only OBJECT EXCLUDE_FROM_ALL fuzz/binlog_fuzz.cc fuzz/dump_fuzz.cc
  fuzz/hudi_fuzz.cc
  fuzz/resp_parser_fuzz.cc ../examples/embed/main.cc support/tsan_bridge.cc)
target_link_libraries(linted_only PRIVATE ebbkv_fake_hudi ebbkv_import)
