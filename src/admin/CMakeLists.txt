# httplib needs this one, and would find the Findzstd module that RocksDB has brought instead.
find_package(zstd CONFIG REQUIRED)
find_package(httplib REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(prometheus-cpp REQUIRED)

# Apart from the rest, so that their tests build without the dashboard and the libraries.
ebbkv_layer(admin_parts guard.cc history.cc log_tail.cc)
target_link_libraries(ebbkv_admin_parts PUBLIC ebbkv_base)

# Apart, as `ebbkv sync` needs it too.
ebbkv_layer(sync_status PROTOBUF sync_status.cc)
target_link_libraries(ebbkv_sync_status PUBLIC ebbkv_base ebbkv_proto
  PRIVATE nlohmann_json::nlohmann_json)

ebbkv_layer(admin PROTOBUF arguments.cc bulk_reads.cc bulk_service.cc feed_service.cc http.cc
  informant.cc job_api.cc jobs.cc key_api.cc keyspace_names.cc metrics.cc node_api.cc
  pages.cc region_api.cc reporter.cc routes.cc service.cc status_json.cc sync_api.cc
  sync_service.cc syncs.cc views.cc)
include(pages.cmake)
target_link_libraries(ebbkv_admin
  PUBLIC ebbkv_admin_parts ebbkv_changes ebbkv_coordinator ebbkv_rpc ebbkv_sync_status
  PRIVATE ebbkv_proto httplib::httplib nlohmann_json::nlohmann_json prometheus-cpp::core)
