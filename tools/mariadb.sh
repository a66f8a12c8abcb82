#!/usr/bin/env bash
# Runs what `./dev env mariadb` has unpacked in $MARIADB_ROOT, for the server in DIR:
#   mariadb.sh DIR serve FLAGS...      the server, made if need be, which by default listens only on DIR/socket
#   mariadb.sh DIR PROGRAM FLAGS...    a client: mariadb, mariadb-dump, mydumper or myloader
set -euo pipefail

dir=$1 program=$2
shift 2
triple=$(uname -m)-linux-gnu
export LD_LIBRARY_PATH=$MARIADB_ROOT/usr/lib/$triple:$MARIADB_ROOT/lib/$triple

if [[ $program == serve ]]; then
  # It asks for no password, so only its owner may enter the directory.
  chmod 700 "$dir"
  places=(--no-defaults --basedir="$MARIADB_ROOT/usr" --datadir="$dir/data" --tmpdir="$dir")
  [[ -e $dir/data ]] || log=$("$MARIADB_ROOT/usr/bin/mariadb-install-db" "${places[@]}" --skip-test-db \
    --skip-name-resolve --auth-root-authentication-method=normal 2>&1) || {
    echo "$log" >&2
    exit 1
  }
  exec "$MARIADB_ROOT/usr/sbin/mariadbd" "${places[@]}" --user="$(id -un)" --socket=../socket \
    --skip-networking --bind-address=127.0.0.1 "$@"
fi
# The path of a socket has to be short.
cd "$dir"
exec "$MARIADB_ROOT/usr/bin/$program" --defaults-file=/dev/null --socket=socket --user=root "$@"
