ebbkv_layer(coordinator PROTOBUF
  atomic_read.cc atomic_write.cc codec.cc coordinator.cc crew.cc desk.cc doorway.cc driver.cc
  foreman.cc forwarding.cc joining.cc ledger.cc liaison.cc local_regions.cc lock_plan.cc
  operations.cc overview.cc paging.cc peers.cc registry.cc router.cc spanning.cc split_keys.cc
  transactions.cc unlocking.cc visit.cc wire.cc)
target_link_libraries(ebbkv_coordinator
  PUBLIC ebbkv_cluster ebbkv_placement ebbkv_rpc ebbkv_scheduler ebbkv_txn
  PRIVATE absl::random_random)
