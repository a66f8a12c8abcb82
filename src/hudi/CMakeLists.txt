find_package(libdeflate REQUIRED)
find_path(JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED)

ebbkv_layer(hudi avro.cc extent.cc hfile.cc local_files.cc log_file.cc record.cc routing.cc
  slice.cc slice_reader.cc table.cc timeline.cc)
target_include_directories(ebbkv_hudi SYSTEM PRIVATE ${JSON_INCLUDE_DIR})
target_link_libraries(ebbkv_hudi PUBLIC ebbkv_base PRIVATE Crc32c::crc32c libdeflate::libdeflate_shared)
