find_package(Protobuf CONFIG REQUIRED)

ebbkv_precompile(protobuf HEADERS ${EBBKV_COMMON_HEADERS} ${EBBKV_PROTOBUF_HEADERS}
                          LIBRARIES protobuf::libprotobuf)

# Only the messages are generated. src/rpc serves and calls methods by name, which spares the build
# gRPC's large stubs.
protobuf_generate(OUT_VAR generated IMPORT_DIRS ${CMAKE_CURRENT_SOURCE_DIR} PROTOS
  ebbkv_admin.proto ebbkv_bulk.proto ebbkv_cluster.proto ebbkv_event.proto ebbkv_feed.proto
  ebbkv_peer.proto ebbkv_query.proto ebbkv_sync.proto errorpb.proto etcdserverpb.proto
  keyspacepb.proto kvrpcpb.proto meta_storagepb.proto metapb.proto pdpb.proto tikvpb.proto)
add_custom_target(proto_sources DEPENDS ${generated})

add_library(ebbkv_proto STATIC ${generated})
add_dependencies(ebbkv_proto proto_sources)
ebbkv_use_headers(ebbkv_proto protobuf)
target_compile_options(ebbkv_proto PRIVATE -w)
target_include_directories(ebbkv_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(ebbkv_proto PUBLIC protobuf::libprotobuf)
set_target_properties(ebbkv_proto PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
