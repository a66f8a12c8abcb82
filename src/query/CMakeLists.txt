find_package(simdjson REQUIRED)

ebbkv_layer(query PROTOBUF answer.cc condition.cc evaluation.cc function.cc json.cc)
target_link_libraries(ebbkv_query PUBLIC ebbkv_kv ebbkv_proto PRIVATE simdjson::simdjson)
