find_package(Protobuf CONFIG REQUIRED)
find_package(gRPC CONFIG REQUIRED)

ebbkv_layer(rpc PROTOBUF channel.cc library.cc server.cc)
target_link_libraries(ebbkv_rpc PUBLIC ebbkv_tls protobuf::libprotobuf
                                PRIVATE gRPC::grpc++ absl::log_initialize absl::log_sink_registry)
