ebbkv_layer(bulk PROTOBUF batch.cc cluster.cc comparison.cc file.cc job.cc loader.cc notes.cc
  progress.cc sorter.cc spill.cc splitter.cc target.cc task_group.cc verifier.cc write_window.cc)
target_link_libraries(ebbkv_bulk PUBLIC ebbkv_client ebbkv_kv)
