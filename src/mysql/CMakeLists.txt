find_library(MARIADB_LIBRARY mariadb PATH_SUFFIXES mariadb REQUIRED)
find_path(MARIADB_INCLUDE_DIR mysql.h PATH_SUFFIXES mariadb REQUIRED)

ebbkv_layer(mysql connection.cc)
target_include_directories(ebbkv_mysql SYSTEM PRIVATE ${MARIADB_INCLUDE_DIR})
target_link_libraries(ebbkv_mysql PUBLIC ebbkv_base PRIVATE ${MARIADB_LIBRARY})
