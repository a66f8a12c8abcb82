ebbkv_layer(placement PROTOBUF keyspaces.cc members.cc region_map.cc timestamp_oracle.cc)
target_link_libraries(ebbkv_placement PUBLIC ebbkv_kv ebbkv_proto)

# A library of its own, so that its tests and benchmark need no storage.
ebbkv_layer(scheduler
  balance.cc cluster_state.cc hot_regions.cc node_table.cc operator_checks.cc repair.cc round.cc
  scheduler.cc split_merge.cc spread.cc target_finder.cc)
target_link_libraries(ebbkv_scheduler PUBLIC ebbkv_base PRIVATE absl::inlined_vector)
