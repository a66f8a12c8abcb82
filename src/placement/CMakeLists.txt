ebbkv_layer(placement keyspaces.cc region_map.cc timestamp_oracle.cc)
target_link_libraries(ebbkv_placement PUBLIC ebbkv_kv)
