find_package(LibLZMA REQUIRED)

ebbkv_layer(tikv PROTOBUF
  batch_stream.cc coprocessor.cc errors.cc job.cc outbox.cc pd_routes.cc point_operations.cc
  range_operations.cc reading.cc safe_point_routes.cc scope.cc store_routes.cc txn_errors.cc
  txn_reads.cc txn_resolving.cc txn_writes.cc)
target_link_libraries(ebbkv_tikv PUBLIC ebbkv_rpc ebbkv_txn
                                 PRIVATE ebbkv_proto ebbkv_query LibLZMA::LibLZMA)
