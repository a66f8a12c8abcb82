find_package(LibLZMA REQUIRED)

ebbkv_layer(tikv PROTOBUF
  batch_stream.cc coprocessor.cc errors.cc job.cc outbox.cc pd_routes.cc point_operations.cc
  range_operations.cc reading.cc scope.cc store_routes.cc)
target_link_libraries(ebbkv_tikv PUBLIC ebbkv_placement ebbkv_rpc
                                 PRIVATE ebbkv_proto ebbkv_query LibLZMA::LibLZMA)
