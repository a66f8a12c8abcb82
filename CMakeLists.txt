cmake_minimum_required(VERSION 3.25)
project(ebbkv VERSION 0.1.0 LANGUAGES CXX)

option(EBBKV_BUILD_PROGRAM "Build the ebbkv program, not only the library" ${PROJECT_IS_TOP_LEVEL})
option(EBBKV_BUILD_TESTS "Build the tests, which need the program's layers" ${PROJECT_IS_TOP_LEVEL})
option(EBBKV_UNITY "Compile the sources of each layer as one" ON)
set(EBBKV_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

include(GNUInstallDirs)
include(cmake/Compiling.cmake)
include(cmake/Precompiling.cmake)

find_package(absl REQUIRED)
find_package(Crc32c REQUIRED)
find_package(RocksDB REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

ebbkv_precompile(common HEADERS ${EBBKV_COMMON_HEADERS} LIBRARIES absl::statusor)
add_subdirectory(src/base)
add_subdirectory(src/storage)
add_subdirectory(src/mvcc)
add_subdirectory(src/kv)
add_subdirectory(src/hudi)
add_subdirectory(src/index)

if(EBBKV_BUILD_PROGRAM)
  add_subdirectory(proto)
  foreach(layer tls rpc raft cluster placement query txn changes coordinator recovery doctor redis
      tikv admin client mysql rows binlog bulk import backup feed sync cli)
    add_subdirectory(src/${layer})
  endforeach()
endif()

if(EBBKV_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()

include(cmake/Install.cmake)
if(EBBKV_BUILD_PROGRAM AND PROJECT_IS_TOP_LEVEL)
  include(cmake/Packaging.cmake)
endif()
