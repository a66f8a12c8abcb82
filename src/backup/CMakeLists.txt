find_package(nlohmann_json REQUIRED)

ebbkv_layer(backup PROTOBUF backup.cc directory.cc manifest.cc restore.cc)
target_link_libraries(ebbkv_backup PUBLIC ebbkv_bulk PRIVATE nlohmann_json::nlohmann_json)
