#!/bin/sh
# Succeeds while the node takes writes, once the cluster has been whole since it started.
set -eu
curl --fail --silent --show-error --max-time 2 --cacert "$EBBKV_TLS_DIR/ca.crt" \
  https://localhost:20180/healthz
[ ! -e /run/ebbkv/caught-up ] || exit 0
if [ $(($(date +%s) - $(cat /run/ebbkv/started))) -lt "$CATCH_UP_SECONDS" ]; then
  ebbkv status --addr localhost:2379 --wait-healthy 1s
fi
echo "$POD_UID" >/var/lib/ebbkv/served-in
touch /run/ebbkv/caught-up
