ebbkv_layer(client PROTOBUF admin.cc connection.cc raw_kv.cc region_cache.cc regions.cc)
target_link_libraries(ebbkv_client PUBLIC absl::random_random ebbkv_proto ebbkv_query ebbkv_rpc)
