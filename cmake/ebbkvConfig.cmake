include(CMakeFindDependencyMacro)
find_dependency(absl)
find_dependency(RocksDB)
find_dependency(ZLIB)

include("${CMAKE_CURRENT_LIST_DIR}/ebbkvTargets.cmake")
