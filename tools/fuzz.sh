# shellcheck shell=bash
# ./dev fuzz: the parsers under libFuzzer, ASan and UBSan. Sourced by ./dev.

FUZZERS=(resp_parser dump binlog hudi)

# The sources that a fuzzer explores. It takes the rest from the optimised build.
sources_of() {
  case $1 in
    resp_parser) echo src/base/numbers.cc src/redis/{resp_parser,inline_command}.cc ;;
    dump)
      echo src/import/{binlog_position,create_table,insert,literal,sql_format,sql_lexer}.cc \
        src/import/sql_session.cc src/rows/{charset,civil_time,encoder}.cc
      ;;
    binlog) echo src/binlog/*.cc src/import/sql_lexer.cc src/sync/statement.cc ;;
    hudi) echo src/hudi/*.cc tests/index/hudi_files.cc ;;
  esac
}

# build_fuzzer NAME
build_fuzzer() (
  local clang out=build/fuzz/$1_fuzz sources=() libraries=()
  clang=$(env_prefix lint)/bin/clang++
  cd "$ROOT" || exit
  mkdir -p "build/fuzz/corpus-$1"
  read -ra sources <<<"$(sources_of "$1")"
  printf '#include "%s"\n' "${sources[@]}" >"$out.cc"
  libraries=(build/src/{import,bulk,rows,mysql,storage,base}/libebbkv_*.a "$TOOLCHAIN"/lib/libabsl_*.so
    -l{crc32c,crypto,deflate,iconv,mariadb,rocksdb,simdjson,utf8_validity,z,zstd})
  # NDEBUG_SANITIZER keeps abseil's hash tables laid out as in its library. The archives have the
  # explored sources again, and call into layers that no fuzzer reaches; hence the linker's flags.
  "$clang" -std=c++23 -O1 -g1 -w -DNDEBUG -DNDEBUG_SANITIZER -fsanitize=fuzzer,address,undefined \
    -fno-sanitize-recover=all -I. -Iinclude -Isrc -Itests -Ibuild/proto -isystem "$TOOLCHAIN/include" \
    -o "$out" --include="$out.cc" "tests/fuzz/$1_fuzz.cc" --ld-path="$TOOLCHAIN/bin/mold" \
    -Wl,--as-needed,--gc-sections,--allow-multiple-definition,--unresolved-symbols=ignore-all \
    {-L,"-Wl,-rpath,"}"$TOOLCHAIN/lib"{,/mariadb} "${libraries[@]}"
)

build_fuzzers() {
  cmd_build
  say "Building the fuzzers"
  (build_fuzzer dump && build_fuzzer resp_parser) &
  local first=$!
  build_fuzzer binlog
  build_fuzzer hudi
  wait "$first"
}

# run_fuzzer NAME LIBFUZZER_ARGUMENTS...
run_fuzzer() {
  local name=$1 dir=$ROOT/build/fuzz
  shift
  say "Fuzzing: $name"
  ASAN_OPTIONS=detect_container_overflow=0 "$dir/${name}_fuzz" -verbosity=0 -print_funcs=0 -print_final_stats=1 \
    -artifact_prefix="$dir/" -timeout=20 -dict="$ROOT/tests/fuzz/$name.dict" "$@"
}

# The same inputs each time, for ./dev test --all.
run_fuzzers_briefly() {
  local name
  build_fuzzers
  for name in "${FUZZERS[@]}"; do run_fuzzer "$name" -seed=1 -runs=200000; done
}

cmd_fuzz() {
  local name
  build_fuzzers
  for name in "${FUZZERS[@]}"; do
    run_fuzzer "$name" "-max_total_time=${1:-60}" "$ROOT/build/fuzz/corpus-$name"
  done
}
