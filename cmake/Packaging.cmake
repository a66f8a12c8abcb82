# The component `program` is all that a host needs, and can be moved as a whole. `service` adds what
# only the .deb has. Neither is part of a plain install, which is the library's.
set(package_files ${PROJECT_SOURCE_DIR}/deploy/package)
set(in_program COMPONENT program EXCLUDE_FROM_ALL)

install(CODE "
  set(PROGRAM \"$<TARGET_FILE:ebbkv_program>\")
  set(TOOLCHAIN \"${RocksDB_DIR}/../../..\")
  set(CMAKE_OBJDUMP \"${CMAKE_OBJDUMP}\")
  set(CMAKE_STRIP \"${CMAKE_STRIP}\")
  include(\"${CMAKE_CURRENT_LIST_DIR}/Bundle.cmake\")" ${in_program})
install(FILES ${package_files}/completions/ebbkv.bash RENAME ebbkv
        DESTINATION share/bash-completion/completions ${in_program})
install(FILES ${package_files}/completions/ebbkv.zsh RENAME _ebbkv
        DESTINATION share/zsh/vendor-completions ${in_program})
install(FILES ${package_files}/completions/ebbkv.fish
        DESTINATION share/fish/vendor_completions.d ${in_program})
install(FILES ${package_files}/ebbkv.service ${package_files}/ebbkv.toml
        DESTINATION share/ebbkv ${in_program})
install(DIRECTORY deploy/monitoring DESTINATION share/ebbkv ${in_program})
install(DIRECTORY docs DESTINATION share/doc/ebbkv ${in_program})
install(FILES README.md LICENSE DESTINATION share/doc/ebbkv ${in_program})

install(FILES ${package_files}/ebbkv.service DESTINATION /lib/systemd/system
        COMPONENT service EXCLUDE_FROM_ALL)
install(FILES ${package_files}/ebbkv.toml DESTINATION /etc/ebbkv COMPONENT service EXCLUDE_FROM_ALL)

set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "key-value database for data that expires")
set(CPACK_PACKAGE_DESCRIPTION
    "Each key has its own TTL, an expired key is never shown again, and its disk\ncomes back by a deadline. It speaks the Redis and TiKV protocols, and runs as\none node or as a Raft cluster.")
set(CPACK_PACKAGE_CONTACT "The EbbKV developers")
set(CPACK_PACKAGE_FILE_NAME ebbkv-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/package)
set(CPACK_PACKAGE_CHECKSUM SHA256)
set(CPACK_GENERATOR TGZ DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_THREADS 0)
set(CPACK_ARCHIVE_UID 0)
set(CPACK_ARCHIVE_GID 0)
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};ebbkv;program;/")
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_BINARY_DIR}/CPackByGenerator.cmake)
file(CONFIGURE OUTPUT ${CPACK_PROJECT_CONFIG_FILE} CONTENT [[
if(CPACK_GENERATOR STREQUAL DEB)
  set(CPACK_SET_DESTDIR ON)
  set(CPACK_INSTALL_PREFIX /usr)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS "@PROJECT_BINARY_DIR@;ebbkv;service;/")
endif()
]] @ONLY)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE amd64)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.36), init-system-helpers, passwd")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, tzdata, systemd-timesyncd | time-daemon")
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(name conffiles postinst prerm postrm)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${package_files}/debian/${name})
endforeach()
include(CPack)
