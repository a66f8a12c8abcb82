#!/usr/bin/env bash
# with_toolchains.sh node|go|rust COMMAND...: runs COMMAND in the folder of that language's tests,
# with the pinned toolchain and libraries, and with all downloads in the project's cache.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")"
# shellcheck source=tools/env.sh
source ../../tools/env.sh
environment=clients
[[ $1 != rust ]] || environment=rust
prefix=$(../../dev env $environment)
export PATH=$prefix/bin:$PATH
cd "$1"

case $1 in
  go)
    unset GOROOT
    export GOPATH=$CACHE/go GOMODCACHE=$CACHE/go/modules GOCACHE=$CACHE/go/build
    export GOTOOLCHAIN=local GOWORK=off GOFLAGS=-modcacherw CGO_ENABLED=0
    ;;
  node)
    export npm_config_cache=$CACHE/npm
    ../../../tools/npm.sh --version >/dev/null
    ;;
  rust)
    export CARGO_HOME=$CACHE/cargo CARGO_TARGET_DIR=$CACHE/cargo/target
    # Lints as it builds. `cargo clippy` would go through every dependency a second time.
    export RUSTC_WORKSPACE_WRAPPER=clippy-driver
    ../../../tools/cargo.sh fetch --quiet --locked
    ;;
esac
exec "${@:2}"
