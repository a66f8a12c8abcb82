find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(simdjson REQUIRED)
find_package(utf8_range CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
# GNU's, as the C library's needs modules that small systems lack.
find_library(ICONV_LIBRARY iconv REQUIRED)

ebbkv_layer(rows arithmetic.cc charset.cc civil_time.cc encoder.cc expression.cc json_string.cc
  mapping.cc rule.cc rules.cc table.cc)
target_link_libraries(ebbkv_rows PUBLIC ebbkv_base absl::time PRIVATE ${ICONV_LIBRARY}
  nlohmann_json::nlohmann_json OpenSSL::Crypto simdjson::simdjson utf8_range::utf8_validity ZLIB::ZLIB)
