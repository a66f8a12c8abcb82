find_package(nlohmann_json REQUIRED)

# Apart from the rest, so that its tests build without them.
ebbkv_layer(statement statement.cc)
target_link_libraries(ebbkv_statement PUBLIC ebbkv_binlog ebbkv_import ebbkv_mysql)

ebbkv_layer(sync PROTOBUF applier.cc checks.cc copier.cc directory.cc enrolment.cc follower.cc
  lease.cc lookahead.cc owners.cc planner.cc position.cc replacement.cc row_events.cc sender.cc
  server.cc session.cc snapshot.cc stream.cc sync.cc table_mapping.cc tables.cc verify.cc)
target_link_libraries(ebbkv_sync PUBLIC ebbkv_statement ebbkv_sync_status
  PRIVATE nlohmann_json::nlohmann_json)
