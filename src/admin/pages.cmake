# Bundles web/, for pages.cc to embed.
find_program(NPM npm REQUIRED)
cmake_path(GET NPM PARENT_PATH node_programs)

set(web ${PROJECT_SOURCE_DIR}/web)
set(pages ${CMAKE_CURRENT_BINARY_DIR}/pages)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS ${web}/src/*)
set(bundle index.html app.js app.css icon.svg licenses.txt)
list(TRANSFORM bundle PREPEND ${pages}/)
add_custom_command(OUTPUT ${bundle}
  COMMAND ${CMAKE_COMMAND} -E env --modify PATH=path_list_prepend:${node_programs}
          ${PROJECT_SOURCE_DIR}/tools/npm.sh --omit=dev run --silent bundle -- ${pages}
  DEPENDS ${web_sources} ${web}/bundle.ts ${web}/package-lock.json ${web}/tsconfig.json
  WORKING_DIRECTORY ${web}
  COMMENT "Bundling the dashboard")

target_sources(ebbkv_admin PRIVATE ${bundle})
set_source_files_properties(pages.cc PROPERTIES
  OBJECT_DEPENDS "${bundle};${PROJECT_SOURCE_DIR}/proto/openapi.yaml"
  COMPILE_OPTIONS "-Wa,-I${pages};-Wa,-I${PROJECT_SOURCE_DIR}/proto"
  SKIP_PRECOMPILE_HEADERS ON)
