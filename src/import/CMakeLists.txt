find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
find_package(utf8_range CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(zstd CONFIG REQUIRED)

ebbkv_layer(import PROTOBUF binlog_position.cc catalog.cc create_table.cc csv_format.cc
  csv_scanner.cc deadlines.cc export.cc export_format.cc fields.cc importer.cc inputs.cc insert.cc
  json_format.cc literal.cc piece.cc reader.cc sql_format.cc sql_lexer.cc sql_session.cc stream.cc
  survey.cc)
target_link_libraries(ebbkv_import PUBLIC ebbkv_bulk ebbkv_rows PRIVATE
  nlohmann_json::nlohmann_json simdjson::simdjson utf8_range::utf8_validity ZLIB::ZLIB
  zstd::libzstd_shared)
