set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_EXTENSIONS OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2 -g1)
endif()
# In every kind of build: abseil's headers must match its prebuilt library, or linking fails.
add_compile_options(-DNDEBUG)

if(PROJECT_IS_TOP_LEVEL)
  # Off, as they misfire: on designated initializers, abseil's macros, std::optional, and sources
  # that are compiled as one.
  add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-dangling-else
                      "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-subobject-linkage>")
endif()

if(EBBKV_SANITIZE)
  # NDEBUG_SANITIZER keeps abseil's hash tables laid out as in its library.
  add_compile_options(-fsanitize=${EBBKV_SANITIZE} -fno-sanitize-recover=all -O1
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS -DNDEBUG_SANITIZER)
  # With these, g++ cannot compile abseil's hash tables. ASan still catches a null dereference.
  add_compile_options(-fno-sanitize=null,nonnull-attribute,returns-nonnull-attribute)
  add_link_options(-fsanitize=${EBBKV_SANITIZE})
endif()

# A target's sources instantiate mostly the same templates, so together they compile in a third of
# the time. The price is that their private names must differ.
function(ebbkv_compile_as_one target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${EBBKV_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# ebbkv_layer(NAME [PROTOBUF] SOURCES...) makes the library ebbkv_NAME for one folder of src/.
# PROTOBUF says that most of its sources include messages.
function(ebbkv_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg PROTOBUF "" "")
  add_library(ebbkv_${name} STATIC ${arg_UNPARSED_ARGUMENTS})
  ebbkv_compile_as_one(ebbkv_${name})
  if(arg_PROTOBUF)
    ebbkv_use_headers(ebbkv_${name} protobuf)
  else()
    ebbkv_use_headers(ebbkv_${name} common)
  endif()
  target_include_directories(ebbkv_${name} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  set_target_properties(ebbkv_${name} PROPERTIES EXPORT_NAME ${name})
endfunction()
