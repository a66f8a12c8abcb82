ebbkv_layer(recovery PROTOBUF assembly.cc plan.cc survivor.cc)
target_link_libraries(ebbkv_recovery PUBLIC ebbkv_cluster ebbkv_placement)
