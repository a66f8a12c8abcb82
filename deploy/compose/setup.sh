#!/bin/sh
# setup.sh NODES: makes the password and the certificates once, and lists the nodes.
set -eu
case $1 in
  [1-7]) ;;
  *) echo "error: NODES is '$1'; give 1 to 7 in .env" >&2 && exit 1 ;;
esac
umask 027
cd /etc/ebbkv

[ -s password ] || head -c 24 /dev/urandom | base64 | tr +/ AB >password

# The authority's key stays in a volume that only this container has.
ebbkv cert node node1 node2 node3 node4 node5 node6 node7 --name tls --dir /var/lib/ebbkv
cp -Rf /var/lib/ebbkv/tls /start.sh .

seq -f node%g 2 "$1" >joiners
echo "[{labels: {cluster: compose}, targets: [$(seq -f '"node%g:20180"' -s , "$1")]}]" >targets.yml
