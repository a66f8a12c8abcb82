#!/usr/bin/env bash
# Prints the path of go-ycsb, building it if need be. Its workloads/ folder lies beside it.
set -euo pipefail
shopt -s inherit_errexit

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=tools/env.sh
source "$ROOT/tools/env.sh"

MODULE=github.com/pingcap/go-ycsb@v1.0.3
MODULE_SUM=h1:WP3/GwQWGBA148h+5s1ZpyF+pjqLTJY3SIIz8RkkbpQ=

CLIENTS=$ROOT/tests/clients/go
# What it needs beyond the libraries that the tests of the clients pin.
EXTRAS=(github.com/HdrHistogram/hdrhistogram-go@v1.1.2 github.com/chzyer/readline@v1.5.1
  github.com/magiconair/properties@v1.8.10 github.com/olekukonko/tablewriter@v0.0.5
  github.com/spf13/cobra@v1.10.2)

# go_in DIRECTORY ARGUMENTS...
go_in() { "$ROOT/tests/clients/with_toolchains.sh" go go -C "$@"; }

# build DIRECTORY
build() {
  local source=$1/source download
  mkdir -p "$source"
  download=$(go_in "$source" mod download -json "$MODULE") ||
    die "could not download $MODULE: $download"
  [[ $download == *"\"$MODULE_SUM\""* ]] || die "the checksum of $MODULE is not $MODULE_SUM"
  cp -r --no-preserve=mode "$(sed -En 's/^\s*"Dir": "(.*)",$/\1/p' <<<"$download")/." "$source"
  # Only the Redis, etcd and raw TiKV drivers are built, as the others bring many large SDKs.
  # TiKV's client already links etcd's.
  sed -Ei '\#/go-ycsb/db/#{\#/(etcd|redis|tikv)"#!d}' "$source/cmd/go-ycsb/main.go"
  sed -i '/case "txn"/,+1d' "$source/db/tikv/db.go"
  rm "$source/db/tikv/txn.go"
  # They get the clients that the tests use, in place of pre-releases from 2022.
  sed -i 's#go-redis/redis/v9#redis/go-redis/v9#' "$source/db/redis/db.go"
  sed "s#^module .*#module ${MODULE%@*}#" "$CLIENTS/go.mod" >"$source/go.mod"
  cp "$CLIENTS/go.sum" "$source"
  go_in "$source" get "${EXTRAS[@]}"
  go_in "$source" build -mod=mod -buildvcs=false -ldflags=-w -o "$1/go-ycsb" ./cmd/go-ycsb
  mv "$source/workloads" "$1"
  rm -rf "$source"
}

# Named after this recipe and the pins, so that changing any gives a fresh build.
recipe=$(cat "${BASH_SOURCE[0]}" "$CLIENTS/go.mod" "$ROOT/tools/envs/clients.yml" | sha256sum)
home=$CACHE/go-ycsb/${recipe:0:12}
mkdir -p "${home%/*}"
(
  flock 9
  [[ -e $home/.complete ]] && exit
  say "Building $MODULE in $home"
  rm -rf "$home"
  build "$home" >&2
  touch "$home/.complete"
) 9>"$home.lock"
echo "$home/go-ycsb"
