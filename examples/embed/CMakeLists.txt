cmake_minimum_required(VERSION 3.25)
project(embed_example LANGUAGES CXX)

# Uses the installed package, or with -DEBBKV_SOURCE=... builds the library from its sources.
if(EBBKV_SOURCE)
  include(FetchContent)
  FetchContent_Declare(ebbkv SOURCE_DIR ${EBBKV_SOURCE})  # Or GIT_REPOSITORY and GIT_TAG.
  FetchContent_MakeAvailable(ebbkv)
else()
  find_package(ebbkv 0.1 REQUIRED)
endif()

add_executable(embed_example main.cc)
target_link_libraries(embed_example PRIVATE ebbkv::ebbkv)
