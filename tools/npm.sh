#!/usr/bin/env bash
# npm.sh [--omit=dev] ARGUMENTS...: runs npm here, once the locked packages are installed.
set -euo pipefail

omit=()
if [[ $1 == --omit=dev ]]; then
  omit=("$1")
  shift
fi

# All of the packages do for a command that needs only some.
has() { cmp --silent package-lock.json "node_modules/.installed$1"; }
if ! has "" && ! has "${omit[*]}"; then
  npm ci --prefer-offline --loglevel=error "${omit[@]}" >&2
  cp package-lock.json "node_modules/.installed${omit[*]}"
fi
exec npm "$@"
