#!/usr/bin/env bash
# As mariadb.sh, for what `./dev env mysql` has installed in $MYSQL_ROOT. The clients are mysql and
# mysqldump.
set -euo pipefail

dir=$1 program=$2
shift 2

if [[ $program == serve ]]; then
  # It asks for no password, so only its owner may enter the directory.
  chmod 700 "$dir"
  server=("$MYSQL_ROOT/bin/mysqld" --no-defaults --datadir="$dir/data" --tmpdir="$dir"
    --user="$(id -un)" --innodb-redo-log-capacity=16M --performance-schema=OFF)
  [[ -e $dir/data ]] || log=$("${server[@]}" --initialize-insecure 2>&1) || {
    echo "$log" >&2
    exit 1
  }
  exec "${server[@]}" --socket=../socket --mysqlx=OFF --skip-networking --bind-address=127.0.0.1 "$@"
fi
# The path of a socket has to be short.
cd "$dir"
exec "$MYSQL_ROOT/bin/$program" --no-defaults --socket=socket --user=root "$@"
