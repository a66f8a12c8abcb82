#!/usr/bin/env bash
# cargo.sh ARGUMENTS...: runs cargo on the crate in this folder, at the versions in its Cargo.pins.
#
# That is Cargo.lock without the lines that say where crates come from. To move the pins:
#   cargo update && grep -v '^source = ' Cargo.lock >Cargo.pins
set -euo pipefail

if ! grep -sv '^source = ' Cargo.lock | cmp --silent Cargo.pins; then
  cargo generate-lockfile --quiet
  source=$(grep -m1 '^source = ' Cargo.lock)
  sed "/^checksum = /i $source" Cargo.pins >Cargo.lock
fi
exec cargo "$@"
