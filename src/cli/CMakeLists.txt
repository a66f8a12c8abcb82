find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(utf8_range CONFIG REQUIRED)

# In a library of its own, so that a new commit compiles one line.
set(commit_source ${CMAKE_CURRENT_BINARY_DIR}/commit.cc)
add_custom_target(ebbkv_commit_source BYPRODUCTS ${commit_source}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${commit_source}
          -P ${PROJECT_SOURCE_DIR}/cmake/Commit.cmake)
add_library(ebbkv_commit STATIC ${commit_source})
set_target_properties(ebbkv_commit PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# These run once. Optimising them fully would only slow the build.
add_library(ebbkv_run_once STATIC allocator.cc bulk_flags.cc bulk_lists.cc bulk_tools.cc
  cert_tools.cc cluster_tools.cc common_flags.cc doctor.cc feed_tools.cc index_tools.cc input_files.cc
  installation.cc keyspaces.cc main.cc manual.cc playground.cc progress_bar.cc recover.cc reports.cc
  safe_point.cc serve_checks.cc serve_flags.cc sync_config.cc sync_tools.cc tool_flags.cc)
ebbkv_compile_as_one(ebbkv_run_once)
ebbkv_generate_code_alike(ebbkv_run_once)
target_compile_options(ebbkv_run_once PRIVATE -Og)
target_link_libraries(ebbkv_run_once PUBLIC
  ebbkv_admin ebbkv_client ebbkv_doctor ebbkv_feed ebbkv_import ebbkv_index ebbkv_recovery ebbkv_redis
  ebbkv_sync ebbkv_tikv ebbkv_commit absl::cleanup
  CLI11::CLI11 nlohmann_json::nlohmann_json spdlog::spdlog tomlplusplus::tomlplusplus
  utf8_range::utf8_validity)
if(NOT EBBKV_SANITIZE MATCHES "address|thread")
  find_library(JEMALLOC_LIBRARY NAMES jemalloc libjemalloc.so.2 REQUIRED)
  target_link_libraries(ebbkv_run_once PUBLIC ${JEMALLOC_LIBRARY})
endif()

add_executable(ebbkv_program
  demo.cc keys.cc listeners.cc logging.cc output.cc query.cc serve.cc session.cc traffic.cc)
ebbkv_compile_as_one(ebbkv_program)
ebbkv_use_headers(ebbkv_program protobuf)
set_target_properties(ebbkv_program PROPERTIES
  OUTPUT_NAME ebbkv RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Of the copies of an inline function, such as std::string::append, the linker keeps the first. So
# the code that is less optimised has to come last, or it would slow all the rest.
target_link_libraries(ebbkv_program PRIVATE
  ebbkv_admin ebbkv_sync ebbkv_sync_status ebbkv_statement ebbkv_binlog ebbkv_feed ebbkv_backup
  ebbkv_import ebbkv_bulk ebbkv_rows ebbkv_mysql ebbkv_client
  ebbkv_recovery ebbkv_doctor ebbkv_redis ebbkv_tikv ebbkv_coordinator ebbkv_changes ebbkv_txn ebbkv_cluster ebbkv_kv
  ebbkv_index ebbkv_hudi ebbkv_storage ebbkv_base ebbkv_run_once)
