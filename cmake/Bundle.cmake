# Runs at install: copies PROGRAM, the libraries that it takes from TOOLCHAIN and their licences,
# and writes the man page. Of the host it then needs only glibc.
cmake_policy(VERSION 3.25...4.4)
set(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
file(REAL_PATH "${TOOLCHAIN}" toolchain)

# A running program keeps its old files, as each is replaced and not written over.
function(bundle source target search_path)
  file(REAL_PATH "${source}" real)
  cmake_path(GET target PARENT_PATH folder)
  file(MAKE_DIRECTORY "${prefix}/${folder}")
  file(COPY_FILE "${real}" "${prefix}/${target}.new")
  file(CHMOD "${prefix}/${target}.new" PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
       GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  file(READ_ELF "${real}" RPATH rpath RUNPATH runpath)
  if(rpath OR runpath)
    file(RPATH_SET FILE "${prefix}/${target}.new" NEW_RPATH "${search_path}")
  endif()
  file(RENAME "${prefix}/${target}.new" "${prefix}/${target}")
endfunction()

# MySQL's and MariaDB's ways of logging in, which their client loads when a server asks.
set(plugins caching_sha2_password client_ed25519 parsec sha256_password)
list(TRANSFORM plugins REPLACE ".+" "${toolchain}/lib/mariadb/plugin/\\0.so")
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${PROGRAM}" MODULES ${plugins}
     RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|util))\\.so")

foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  file(REAL_PATH "${library}" real)
  cmake_path(IS_PREFIX toolchain "${real}" is_ours)
  if(NOT is_ours)
    message(FATAL_ERROR "${library} is this host's own; build the program with ./dev build")
  endif()
  bundle("${real}" lib/ebbkv/${name} "$ORIGIN")
  cmake_path(RELATIVE_PATH real BASE_DIRECTORY "${toolchain}")
  list(APPEND shipped "${real}")
endforeach()
foreach(plugin IN LISTS plugins)
  cmake_path(GET plugin FILENAME name)
  bundle("${plugin}" lib/ebbkv/plugins/${name} "$ORIGIN/..")
endforeach()
bundle("${PROGRAM}" bin/ebbkv "$ORIGIN/../lib/ebbkv")
# Two thirds of their size. The names of functions stay, for profiles and stack traces.
execute_process(COMMAND ${CMAKE_STRIP} --strip-debug bin/ebbkv lib/ebbkv/libstdc++.so.6
                WORKING_DIRECTORY "${prefix}" COMMAND_ERROR_IS_FATAL ANY)

file(MAKE_DIRECTORY "${prefix}/share/man/man1")
execute_process(COMMAND "${prefix}/bin/ebbkv" man OUTPUT_FILE "${prefix}/share/man/man1/ebbkv.1"
                COMMAND_ERROR_IS_FATAL ANY)

# These are compiled into the program.
list(APPEND shipped include/asio.hpp include/CLI/CLI.hpp include/nlohmann/json.hpp
     include/toml++/toml.h include/httplib.h include/rocksdb/db.h include/xxhash.h)
set(licenses "${prefix}/share/doc/ebbkv/third-party")
file(WRITE "${licenses}/LIST"
     "raft-rs, and the crates of src/raft/binding/Cargo.pins: Apache-2.0 or MIT\nPreact, uPlot: MIT\n")
file(GLOB records "${toolchain}/conda-meta/*.json")
foreach(record IN LISTS records)
  file(READ "${record}" json)
  foreach(path IN LISTS shipped)
    string(FIND "${json}" "\"${path}\"" found)
    if(found EQUAL -1)
      continue()
    endif()
    foreach(field name version license extracted_package_dir)
      string(JSON ${field} GET "${json}" ${field})
    endforeach()
    file(APPEND "${licenses}/LIST" "${name} ${version}: ${license}\n")
    if(EXISTS "${extracted_package_dir}/info/licenses")
      file(COPY "${extracted_package_dir}/info/licenses/" DESTINATION "${licenses}/${name}"
           NO_SOURCE_PERMISSIONS)
    endif()
    break()
  endforeach()
endforeach()
