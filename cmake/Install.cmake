# What users link. It shows them include/ebbkv and none of the layers' own headers.
add_library(ebbkv INTERFACE)
add_library(ebbkv::ebbkv ALIAS ebbkv)
target_compile_features(ebbkv INTERFACE cxx_std_23)
target_include_directories(ebbkv INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(ebbkv INTERFACE absl::statusor $<LINK_ONLY:ebbkv_kv> $<LINK_ONLY:ebbkv_index>)

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ebbkv)
write_basic_package_version_file(ebbkvConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS ebbkv ebbkv_index_c ebbkv_index ebbkv_hudi ebbkv_kv ebbkv_mvcc ebbkv_storage
        ebbkv_base EXPORT ebbkvTargets)
install(EXPORT ebbkvTargets NAMESPACE ebbkv:: DESTINATION ${package_dir})
install(FILES cmake/ebbkvConfig.cmake ${PROJECT_BINARY_DIR}/ebbkvConfigVersion.cmake
        DESTINATION ${package_dir})
install(DIRECTORY include/ebbkv TYPE INCLUDE)
