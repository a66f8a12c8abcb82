# shellcheck shell=bash
# What an example finds in its shell. test_examples.py sources this in a network namespace of its
# own, so the usual ports are free there, and nothing else can be reached.

set -Eeuo pipefail
trap 'echo "failed with $?: $BASH_COMMAND" >&2' ERR

ip link set lo up
for host in 1 2 3; do ip address add "10.0.0.$host/32" dev lo; done

running=()

# Commands that would keep the terminal go to the background, and return once they are ready.
ebbkv() {
  echo "\$ ebbkv $*" >&2
  case "$1 ${2-}" in
    "serve "* | "playground "*) in_background "is ready" "$@" ;;
    "feed --"*) in_background "the changes after" "$@" ;;
    *) "$EBBKV" "$@" ;;
  esac
}

# in_background SIGN ARGUMENTS...: waits until the program has printed SIGN.
in_background() {
  local sign=$1 log
  shift
  log=$(mktemp "$1-XXXX.log")
  "$EBBKV" "$@" &>"$log" &
  running+=($!)
  until grep -q "$sign" "$log"; do
    kill -0 $!
    sleep 0.02
  done
}

# The last command that went to the background has to stop cleanly.
stop_last() {
  kill "${running[-1]}"
  wait "${running[-1]}"
  unset 'running[-1]'
}

stop_all() {
  while ((${#running[@]})); do stop_last; done
}

# The last command that went to the background has to fail by itself.
last_fails() {
  if wait "${running[-1]}"; then return 1; fi
  unset 'running[-1]'
}

# serve_apart HOST FLAGS...: a node with the data and the ports that its own machine would give it.
serve_apart() {
  ebbkv serve --data "data-$1" --grpc-addr "$1:2379" --redis-addr 127.0.0.1:0 \
    --http-addr 127.0.0.1:0 "${@:2}"
}

# Three nodes, at 127.0.0.1 to 127.0.0.3.
start_cluster() {
  serve_apart 127.0.0.1
  serve_apart 127.0.0.2 --join 127.0.0.1:2379
  serve_apart 127.0.0.3 --join 127.0.0.1:2379
  ebbkv status --addr 127.0.0.1:2379 --wait-healthy 50s
}

eventually() {
  until "$@"; do sleep 0.05; done
}

# reached_by DIRECTORY: waits until the feed that writes there is past now, and prints the last
# millisecond that it has whole.
reached_by() {
  local now last=0
  now=$(date +%s%3N)
  while ((last <= now)); do
    sleep 0.05
    last=$(sed -n 's/.*"watermark","time_ms":\([0-9]*\),.*/\1/p' "$1"/*.jsonl | tail -n 1)
  done
  last=$((last - 1))
  date --utc --date "@${last%???}.${last: -3}" '+%F %T.%3N'
}

curl() {
  command curl --silent --show-error --fail-with-body "$@"
}
