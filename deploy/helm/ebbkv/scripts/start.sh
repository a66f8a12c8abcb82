#!/bin/sh
# Starts this pod's node. The first pod founds the cluster, unless there is one.
set -eu
cd /var/lib/ebbkv
rm -f /run/ebbkv/caught-up

if [ -e data/REMOVED ]; then
  # A node is drained before its pod goes. It must not join again in between.
  if [ "$(cat served-in 2>/dev/null)" = "$POD_UID" ]; then
    echo "This node has been removed from the cluster. Delete the pod, and it joins as a new one."
    trap 'exit 0' TERM
    while sleep 1; do :; done
  fi
  mv data removed
fi
rm -rf removed

# Sets `join` to a member, if one answers. Otherwise it fails unless all others wait to join.
look_around() {
  all_wait=true
  for ordinal in 1 2 3 4; do
    [ "$ordinal" -lt "$(cat /etc/ebbkv/config/nodes)" ] && [ "$CLUSTER-$ordinal" != "$POD" ] || continue
    case $(curl --silent --max-time 2 --cacert "$EBBKV_TLS_DIR/ca.crt" \
      "https://$CLUSTER-$ordinal.$PEERS:20180/healthz") in
      *"waiting to join"*) ;;
      "") all_wait=false ;;
      *) join=$CLUSTER-$ordinal && return ;;
    esac
  done
  $all_wait
}

# The first pod may have lost its volume, so it founds a cluster only if it is sure of having none.
join=$CLUSTER-0
until look_around || [ "$POD" != "$CLUSTER-0" ]; do
  echo "Waiting for the other pods, to learn whether there is a cluster."
  sleep 1
done

labels=host=$(printf %.64s "$MACHINE")
[ ! -e /run/ebbkv/labels ] || labels=$(cat /run/ebbkv/labels)
date +%s >/run/ebbkv/started
exec ebbkv serve --config /etc/ebbkv/config/ebbkv.toml --advertise-addr "$POD.$PEERS:2379" \
  --join "$join.$PEERS:2379" --label "$labels"
