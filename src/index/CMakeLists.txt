ebbkv_layer(index catalog.cc dictionary.cc family.cc loader.cc options.cc overlay.cc
  record_index.cc replica.cc rocks.cc)
target_link_libraries(ebbkv_index PUBLIC ebbkv_hudi ebbkv_storage PRIVATE RocksDB::rocksdb)

# The C API, for other languages. It exports nothing else.
add_library(ebbkv_index_c SHARED c_api.cc)
ebbkv_use_headers(ebbkv_index_c common)
target_link_libraries(ebbkv_index_c PRIVATE ebbkv_index)
target_link_options(ebbkv_index_c PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/c_api.map")
set_target_properties(ebbkv_index_c PROPERTIES
  EXPORT_NAME index_c LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH_USE_LINK_PATH ON)
target_include_directories(ebbkv_index_c INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
