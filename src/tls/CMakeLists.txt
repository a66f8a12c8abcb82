find_package(OpenSSL REQUIRED)

ebbkv_layer(tls authority.cc context.cc session.cc)
target_link_libraries(ebbkv_tls PUBLIC ebbkv_base PRIVATE OpenSSL::SSL)
