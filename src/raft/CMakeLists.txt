find_program(CARGO cargo REQUIRED)

set(crate ${CMAKE_CURRENT_SOURCE_DIR}/binding)
# Builds with and without sanitizers can share this, as the Rust is not instrumented.
set(EBBKV_CARGO_DIR ${PROJECT_BINARY_DIR}/cargo CACHE PATH "Where cargo builds the Raft binding")
set(binding ${CMAKE_CURRENT_BINARY_DIR}/libebbkv_raft_binding.a)
cmake_path(GET CARGO PARENT_PATH rust_programs)
add_custom_command(OUTPUT ${binding}
  COMMAND ${CMAKE_COMMAND} -E env --modify PATH=path_list_prepend:${rust_programs}
          ${PROJECT_SOURCE_DIR}/tools/cargo.sh build --quiet --release --locked
          --target-dir ${EBBKV_CARGO_DIR}
  COMMAND ${CMAKE_COMMAND} -E copy ${EBBKV_CARGO_DIR}/release/libebbkv_raft.a ${binding}
  DEPENDS ${crate}/Cargo.toml ${crate}/Cargo.pins ${crate}/src/lib.rs ${crate}/src/host.rs
  WORKING_DIRECTORY ${crate}
  COMMENT "Building the Raft binding")
add_custom_target(raft_binding DEPENDS ${binding})

ebbkv_layer(raft group.cc log_store.cc)
add_dependencies(ebbkv_raft raft_binding)
target_link_libraries(ebbkv_raft PUBLIC ebbkv_storage absl::btree PRIVATE ${binding} ${CMAKE_DL_LIBS})
