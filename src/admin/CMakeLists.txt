# httplib needs this one, and would find the Findzstd module that RocksDB has brought instead.
find_package(zstd CONFIG REQUIRED)
find_package(httplib REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(prometheus-cpp REQUIRED)

ebbkv_layer(admin PROTOBUF http.cc metrics.cc reporter.cc routes.cc service.cc status_json.cc)
target_link_libraries(ebbkv_admin
  PUBLIC ebbkv_coordinator ebbkv_rpc
  PRIVATE ebbkv_proto httplib::httplib nlohmann_json::nlohmann_json prometheus-cpp::core)
