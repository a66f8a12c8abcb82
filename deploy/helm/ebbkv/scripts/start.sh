#!/bin/sh
# Starts this pod's node. The first pod founds the cluster, unless there is one.
set -eu
cd /var/lib/ebbkv
rm -f /run/ebbkv/caught-up

if [ -e data/REMOVED ]; then
  # A node is drained before its pod goes. It must not join again in between.
  if [ "$(cat pod)" = "$POD_UID" ]; then
    echo "This node has been removed from the cluster. Delete the pod, and it joins as a new one."
    trap 'exit 0' TERM
    while sleep 1; do :; done
  fi
  mv data removed
fi
rm -rf removed
echo "$POD_UID" >pod

address_of() { echo "$CLUSTER-$1.$PEERS:2379"; }

# Any member will do. So the first pod, if it has lost its volume, does not start alone.
join=$(address_of 0)
for ordinal in 0 1 2 3 4; do
  [ "$CLUSTER-$ordinal" != "$POD" ] || continue
  if curl --fail --silent --max-time 2 --cacert "$EBBKV_TLS_DIR/ca.crt" --output /dev/null \
    "https://$CLUSTER-$ordinal.$PEERS:20180/healthz" &&
    ebbkv status --addr "$(address_of $ordinal)" --timeout 5s --json 2>&1 | grep -q '"nodes_up": *[1-9]'; then
    join=$(address_of $ordinal)
    break
  fi
done

labels=host=$(printf %.64s "$MACHINE")
[ ! -e /run/ebbkv/labels ] || labels=$(cat /run/ebbkv/labels)
date +%s >/run/ebbkv/started
exec ebbkv serve --config /etc/ebbkv/config/ebbkv.toml --advertise-addr "$POD.$PEERS:2379" \
  --join "$join" --label "$labels"
