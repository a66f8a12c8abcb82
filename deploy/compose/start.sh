#!/bin/sh
# start.sh FLAG...: starts the node that NODE names. The first founds the cluster, unless there is one.
set -eu

# Sets `join` to a member, if one answers. Otherwise it fails unless all others wait to join.
look_around() {
  all_wait=true
  while read -r other; do
    case $(curl --silent --max-time 2 --cacert "$EBBKV_TLS_DIR/ca.crt" "https://$other:20180/healthz") in
      *"waiting to join"*) ;;
      "") all_wait=false ;;
      *) join=$other && return ;;
    esac
  done </etc/ebbkv/joiners
  $all_wait
}

# The first node may have lost its volume, so it founds a cluster only if it is sure of having none.
join=node1
until [ "$NODE" != node1 ] || look_around; do
  echo "Waiting for the other nodes, to learn whether there is a cluster."
  sleep 1
done
exec ebbkv serve --advertise-addr "$NODE:2379" --join "$join:2379" "$@"
