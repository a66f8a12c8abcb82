ebbkv_layer(txn PROTOBUF collector.cc courier.cc resolver.cc service.cc snapshot_reader.cc wait_graph.cc waits.cc)
target_link_libraries(ebbkv_txn PUBLIC ebbkv_placement)
