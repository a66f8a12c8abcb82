find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)

ebbkv_layer(redis
  call.cc command_table.cc connection.cc connection_commands.cc counters.cc cursor_table.cc
  expiry_commands.cc inline_command.cc introspection.cc key_commands.cc reply.cc resp_parser.cc
  server.cc server_commands.cc session.cc set_options.cc string_commands.cc transaction.cc)
target_include_directories(ebbkv_redis SYSTEM PRIVATE ${ASIO_INCLUDE_DIR})
target_compile_definitions(ebbkv_redis PRIVATE ASIO_NO_DEPRECATED)
target_link_libraries(ebbkv_redis PUBLIC ebbkv_kv ebbkv_tls PRIVATE absl::random_random)
if(EBBKV_SANITIZE STREQUAL thread)
  # TSan ignores asio's fences, which can only make it report too much.
  target_compile_options(ebbkv_redis PRIVATE -Wno-tsan)
endif()
