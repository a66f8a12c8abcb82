#!/bin/sh
# drain.sh SETTING...: checks the new settings, and drains each node whose pod's ordinal is NODES or
# more. Helm changes nothing unless this succeeds.
set -eu
refuse() { echo "error: $*" >&2 && exit 1; }

findings=$(ebbkv doctor "$@" 2>&1) || true
printf '%s\n' "$findings" | grep -q '^ok *settings' ||
  refuse "a node would not start with these settings: $(printf '%s\n' "$findings" | grep -A 1 -E '^(error: doctor|failure *settings)')"

members=$(ebbkv node list --addr "$ADDRESS") ||
  refuse "cannot tell which nodes to drain; if this lowers no count, add --no-hooks"

# The columns begin with ID, STATE and ADDRESS, as in: 4 Up ebbkv-3.ebbkv-peers.default.svc:2379
leaving=$(printf '%s\n' "$members" | awk -v nodes="$NODES" -v peers=".$PEERS:" '
  $2 != "Tombstone" && index($3, peers) {
    sub(/\..*/, "", $3); sub(/.*-/, "", $3)
    if ($3 + 0 >= nodes + 0) print $1
  }')
[ -z "$leaving" ] || [ "$NODES" -ge "$FEWEST_NODES" ] ||
  refuse "regions would have fewer than $FEWEST_NODES replicas; if that is meant, set allowFewerReplicas"

for id in $leaving; do ebbkv node drain "$id" --wait --addr "$ADDRESS"; done

ebbkv status --addr "$ADDRESS" --wait-healthy 2m ||
  refuse "a restart could now cost a majority; mend the cluster, or add --no-hooks if this change does"
