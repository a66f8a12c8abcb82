# A script: writes OUTPUT, a source that names the commit of ROOT. It is touched only by a change.
execute_process(COMMAND git --git-dir=.git rev-parse --verify --quiet HEAD
                WORKING_DIRECTORY ${ROOT} OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE
                ERROR_QUIET)
if(commit)
  execute_process(COMMAND git --no-optional-locks status --porcelain
                          -- CMakeLists.txt cmake environment.yml include proto src web
                  WORKING_DIRECTORY ${ROOT} OUTPUT_VARIABLE changes)
  if(changes)
    string(APPEND commit ", with changes")
  endif()
else()
  set(commit "unknown, as it was not built from a clone")
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT
     "namespace ebbkv::cli {\nextern const char* const kCommit = \"${commit}\";\n}\n")
