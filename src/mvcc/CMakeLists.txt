ebbkv_layer(mvcc command.cc evaluate.cc keys.cc locking.cc outcomes.cc prewrite.cc read_gate.cc
  reads.cc records.cc workspace.cc)
target_link_libraries(ebbkv_mvcc PUBLIC ebbkv_storage absl::btree PRIVATE absl::random_random)
