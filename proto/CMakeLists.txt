find_package(Protobuf CONFIG REQUIRED)

# Only the messages are generated. src/rpc serves and calls methods by name, which spares the build
# gRPC's large stubs.
protobuf_generate(OUT_VAR generated IMPORT_DIRS ${CMAKE_CURRENT_SOURCE_DIR} PROTOS
  ebbkv_admin.proto ebbkv_query.proto errorpb.proto keyspacepb.proto kvrpcpb.proto
  meta_storagepb.proto metapb.proto pdpb.proto tikvpb.proto)
add_custom_target(proto_sources DEPENDS ${generated})

add_library(ebbkv_proto STATIC ${generated})
add_dependencies(ebbkv_proto proto_sources)
target_compile_features(ebbkv_proto PUBLIC cxx_std_23)
target_compile_options(ebbkv_proto PRIVATE -w)
target_include_directories(ebbkv_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(ebbkv_proto PUBLIC protobuf::libprotobuf)
set_target_properties(ebbkv_proto PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
