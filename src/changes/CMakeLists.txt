ebbkv_layer(changes PROTOBUF expirer.cc keeper.cc registry.cc service.cc standby.cc tour.cc
  watermark.cc)
target_link_libraries(ebbkv_changes PUBLIC ebbkv_txn ebbkv_proto)
