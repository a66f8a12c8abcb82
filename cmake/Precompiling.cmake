# Most of a source's compile time goes to library headers, so those are read once. clang-tidy reads
# the sources without them, and so finds what a layer has not included.

set(EBBKV_COMMON_HEADERS
  <algorithm> <array> <atomic> <chrono> <deque> <filesystem> <functional> <memory> <optional>
  <span> <string> <thread> <variant> <vector>
  <absl/container/btree_map.h> <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h>
  <absl/functional/any_invocable.h> <absl/functional/function_ref.h> <absl/status/status_macros.h>
  <absl/status/statusor.h> <absl/strings/str_cat.h> <absl/strings/str_format.h>
  <absl/synchronization/mutex.h>)
set(EBBKV_PROTOBUF_HEADERS
  <google/protobuf/generated_message_reflection.h> <google/protobuf/generated_message_tctable_impl.h>
  <google/protobuf/message.h> <google/protobuf/repeated_field.h> <google/protobuf/wire_format.h>)

# A precompiled header serves only code that is generated with the same options.
function(ebbkv_generate_code_alike target)
  target_compile_features(${target} PUBLIC cxx_std_23)
  target_compile_options(${target} PRIVATE -fPIC -fno-semantic-interposition
                         $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
endfunction()

# ebbkv_precompile(SET HEADERS ... LIBRARIES ...) precompiles a set of headers.
function(ebbkv_precompile set)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;LIBRARIES")
  file(CONFIGURE OUTPUT ${set}_headers.cc CONTENT "")
  add_library(ebbkv_${set}_headers OBJECT EXCLUDE_FROM_ALL
    ${CMAKE_CURRENT_BINARY_DIR}/${set}_headers.cc)
  ebbkv_generate_code_alike(ebbkv_${set}_headers)
  target_link_libraries(ebbkv_${set}_headers PRIVATE ${arg_LIBRARIES})
  target_precompile_headers(ebbkv_${set}_headers PRIVATE ${arg_HEADERS})
  set_target_properties(ebbkv_${set}_headers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

# ebbkv_use_headers(TARGET SET) compiles TARGET with a set that ebbkv_precompile has made.
function(ebbkv_use_headers target set)
  ebbkv_generate_code_alike(${target})
  target_precompile_headers(${target} REUSE_FROM ebbkv_${set}_headers)
endfunction()
