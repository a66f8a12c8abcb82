find_package(simdjson REQUIRED)
find_library(RDKAFKA_LIBRARY rdkafka REQUIRED)
find_path(RDKAFKA_INCLUDE_DIR librdkafka/rdkafka.h REQUIRED)

ebbkv_layer(feed PROTOBUF copier.cc decoder.cc event_files.cc event_format.cc feed.cc file_sinks.cc
  kafka_sink.cc key_table_sink.cc replay.cc row_sink.cc row_values.cc sink.cc source.cc
  standby_sink.cc)
target_include_directories(ebbkv_feed SYSTEM PRIVATE ${RDKAFKA_INCLUDE_DIR})
target_link_libraries(ebbkv_feed PUBLIC ebbkv_backup ebbkv_changes PRIVATE
  ebbkv_mysql ebbkv_rows ${RDKAFKA_LIBRARY} simdjson::simdjson)
