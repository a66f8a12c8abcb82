ebbkv_layer(cluster PROTOBUF
  atlas.cc catalog.cc changes.cc deadline_spans.cc directory.cc entry.cc host.cc ingestion.cc
  leader.cc log_audit.cc member.cc neighbors.cc region.cc replica.cc replica_set.cc
  snapshot_receiver.cc snapshot_sender.cc state_machine.cc tenure.cc)
target_link_libraries(ebbkv_cluster PUBLIC ebbkv_kv ebbkv_proto ebbkv_raft)
