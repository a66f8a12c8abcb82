find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
find_package(tomlplusplus REQUIRED)

add_executable(ebbkv_program demo.cc input_files.cc logging.cc main.cc reports.cc serve.cc)
set_target_properties(ebbkv_program PROPERTIES
  OUTPUT_NAME ebbkv RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(ebbkv_program PRIVATE
  ebbkv_admin ebbkv_redis absl::cleanup CLI11::CLI11 nlohmann_json::nlohmann_json spdlog::spdlog
  tomlplusplus::tomlplusplus)

# These run once. Optimising them would only slow the build.
set_source_files_properties(main.cc input_files.cc PROPERTIES COMPILE_OPTIONS -O0)
