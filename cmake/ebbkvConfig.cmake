include(CMakeFindDependencyMacro)
find_dependency(absl)
find_dependency(Crc32c)
find_dependency(libdeflate)
find_dependency(RocksDB)

include("${CMAKE_CURRENT_LIST_DIR}/ebbkvTargets.cmake")
