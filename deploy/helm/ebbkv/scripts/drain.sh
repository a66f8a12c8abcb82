#!/bin/sh
# Drains each node whose pod's ordinal is NODES or more. Helm changes nothing unless this succeeds.
set -eu
if ! members=$(ebbkv node list --addr "$ADDRESS"); then
  echo "error: cannot tell which nodes to drain; if this lowers no count, add --no-hooks" >&2
  exit 1
fi

# The columns begin with ID, STATE and ADDRESS, as in: 4 Up ebbkv-3.ebbkv-peers.default.svc:2379
leaving=$(printf '%s\n' "$members" | awk -v nodes="$NODES" -v peers=".$PEERS:" '
  $2 != "Tombstone" && index($3, peers) {
    sub(/\..*/, "", $3); sub(/.*-/, "", $3)
    if ($3 + 0 >= nodes + 0) print $1
  }')

for id in $leaving; do ebbkv node drain "$id" --wait --addr "$ADDRESS"; done
