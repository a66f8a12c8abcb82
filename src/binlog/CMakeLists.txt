find_package(ZLIB REQUIRED)
find_package(zstd CONFIG REQUIRED)

ebbkv_layer(binlog column_reader.cc compression.cc gtid.cc json.cc parser.cc row_reader.cc
  scalars.cc table_map.cc)
target_link_libraries(ebbkv_binlog PUBLIC ebbkv_rows PRIVATE ZLIB::ZLIB zstd::libzstd_shared)
