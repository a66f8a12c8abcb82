# shellcheck shell=bash
# ./dev test, sanitize and races. Sourced by ./dev.

run_unit_tests() {
  ctest --test-dir "$1" --parallel "$(nproc)" --output-on-failure --no-tests=error
}

# run_pytest ENVIRONMENT ARGUMENTS...
run_pytest() {
  local prefix
  prefix=$(env_prefix "$1")
  shift
  (cd "$ROOT" && "$prefix/bin/python" -m pytest --quiet "$@")
}

cmd_sanitize() {
  local dir=$ROOT/build/sanitize
  say "Unit tests under ASan and UBSan"
  configure "$dir" -DEBBKV_SANITIZE=address,undefined
  cmake --build "$dir" --target unit_tests
  # The prebuilt protobuf changes repeated fields without telling ASan.
  ASAN_OPTIONS=detect_container_overflow=0 run_unit_tests "$dir"
}

# The tests that have real threads. The others run on one, with manual executors.
cmd_races() {
  local dir=$ROOT/build/races
  say "The threaded tests under TSan"
  configure "$dir" -DEBBKV_SANITIZE=thread
  cmake --build "$dir" --target coordinator_test cluster_test kv_test txn_test index_test
  export TSAN_OPTIONS=halt_on_error=1
  "$dir/tests/coordinator_test" --gtest_brief=1
  "$dir/tests/cluster_test" --gtest_brief=1 --gtest_filter='MemberTest.*'
  "$dir/tests/kv_test" --gtest_brief=1 --gtest_filter='DbTest.*:DurabilityTest.*:*Traversal*'
  "$dir/tests/txn_test" --gtest_brief=1 --gtest_filter='CommittingTest.*:WaitingTest.*'
  "$dir/tests/index_test" --gtest_brief=1 --gtest_filter='IndexTest.*'
}

run_program_suites() {
  run_pytest python tests/process tests/tooling tests/docs tests/differential tests/monitoring
  run_pytest deploy tests/deploy/test_ansible.py
}

run_peer_suites() {
  run_pytest clients tests/clients
  run_pytest dashboard tests/dashboard
  run_pytest python tests/sync tests/hudi
  in_java package
  run_fault_tests
  run_pytest deploy tests/deploy --ignore tests/deploy/test_ansible.py
}

# in_two_lanes FIRST SECOND: runs both at once, as they mostly wait, and prints one after the other.
in_two_lanes() {
  local log=$ROOT/build/second-lane.log first second status=0
  "$1" &
  first=$!
  "$2" >"$log" 2>&1 &
  second=$!
  wait "$first" || status=$?
  wait "$second" || status=$?
  cat "$log"
  return "$status"
}

cmd_test() {
  [[ $# -eq 0 || $* == --all ]] || die "usage: ./dev test [--all]"
  cmd_build ebbkv_program unit_tests
  run_unit_tests "$ROOT/build"
  in_web run --silent test
  if [[ $# -eq 0 ]]; then
    run_pytest python tests/process tests/tooling tests/docs -m 'not slow and not privileged'
    say "NOT RUN: Valkey, real clients, the browser and the REST API, Prometheus, the full disk,"
    say "MariaDB, MySQL, Kafka, Hudi's tables, the jar, packages and deployment, faults,"
    say "sanitizers and fuzzing."
    say "./dev test --all runs those too."
    return
  fi
  cmd_build ebbkv_index_c make_hudi_table read_hudi_samples
  cmd_package
  run_fuzzers_briefly
  cmd_sanitize
  cmd_races
  in_two_lanes run_program_suites run_peer_suites
}
