ebbkv_layer(kv alarms.cc change.cc chronicle.cc claim.cc command.cc db.cc draft.cc evaluate.cc
  lock_table.cc node.cc range_reads.cc recorder.cc region.cc relay.cc turnstile.cc write_queue.cc)
target_link_libraries(ebbkv_kv PUBLIC ebbkv_mvcc absl::btree absl::inlined_vector
                               PRIVATE absl::random_random)
