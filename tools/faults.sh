# shellcheck shell=bash
# ./dev faults: clusters of real processes under faults. Sourced by ./dev.

# The short run, for ./dev test --all.
run_fault_tests() { run_pytest python tests/faults; }

# run_fault_seeds SEED...
run_fault_seeds() {
  EBBKV_SEEDS=$* run_pytest python tests/faults/test_{histories,feeds}.py --capture=no
}

# cmd_faults [long [COUNT] | seed SEED | soak [MINUTES] | mutant]
cmd_faults() {
  local first=$((RANDOM * 1000))
  [[ $* =~ ^(|long|long\ [1-9][0-9]*|seed\ [0-9]+|soak|soak\ [1-9][0-9]*|mutant)$ ]] ||
    die "usage: ./dev faults [long [COUNT] | seed SEED | soak [MINUTES] | mutant]"
  cmd_build
  case ${1:-} in
    long) run_fault_seeds "$(seq "$first" $((first + ${2:-30} - 1)))" ;;
    seed) run_fault_seeds "$2" ;;
    soak) EBBKV_SOAK_MINUTES=${2:-30} run_pytest python tests/faults/test_soak.py --capture=no ;;
    mutant) run_pytest python tests/faults/mutant.py --capture=no ;;
    *) run_fault_tests ;;
  esac
}
