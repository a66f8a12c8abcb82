ebbkv_layer(base
  address.cc clock.cc glob.cc inbox.cc latency.cc memcomparable.cc numbers.cc periodic_thread.cc
  scheduling.cc thread_pool.cc time_keeper.cc units.cc url.cc)
target_link_libraries(ebbkv_base PUBLIC
  absl::any_invocable absl::check absl::flat_hash_map absl::flat_hash_set absl::status_macros
  absl::statusor absl::str_format absl::strings absl::synchronization absl::time)
target_compile_definitions(ebbkv_base PUBLIC $<BUILD_INTERFACE:EBBKV_VERSION="${PROJECT_VERSION}">)
