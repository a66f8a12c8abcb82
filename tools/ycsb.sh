#!/usr/bin/env bash
# Prints the path of go-ycsb, building it if need be. Its workloads/ folder lies beside it.
set -euo pipefail
shopt -s inherit_errexit

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=tools/env.sh
source "$ROOT/tools/env.sh"

MODULE=github.com/pingcap/go-ycsb@v1.0.3
# Covers the module's go.sum, and so everything that it depends on.
MODULE_SUM=h1:WP3/GwQWGBA148h+5s1ZpyF+pjqLTJY3SIIz8RkkbpQ=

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
  # The only edit: main does not import the other drivers, with their many large SDKs.
  # It needs a copy, as Go allows no overlay on its module cache.
  sed -Ei '\#/go-ycsb/db/#{\#/(tikv|redis)"#!d}' "$source/cmd/go-ycsb/main.go"
  go_in "$source" build -buildvcs=false -ldflags=-w -o "$1/go-ycsb" ./cmd/go-ycsb
  mv "$source/workloads" "$1"
  rm -rf "$source"
}

# Named after this recipe and the pin of Go, so that changing either gives a fresh build.
recipe=$({ cat "${BASH_SOURCE[0]}" && grep -E '^ *- go\b' "$ROOT/tools/envs/clients.yml"; } | sha256sum)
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
