#!/usr/bin/env bash
# serve.sh DIR PORT CONTROLLER_PORT: a Kafka broker on loopback, with its data in DIR.
# Without arguments it only installs what that needs.
set -euo pipefail
shopt -s inherit_errexit

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=tools/env.sh
source "$ROOT/tools/env.sh"

java=$("$ROOT/dev" env java)
export JAVA_HOME=$java/lib/jvm

# copy_jars PREFIX POM
copy_jars() {
  "$ROOT/tools/mvn.sh" --file "$2" \
    org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies "-DoutputDirectory=$1"
}

jars=$(ensure_prefix kafka-jars "$ROOT/tools/kafka/pom.xml" copy_jars)
[[ $# -gt 0 ]] || exit 0
dir=$1 port=$2 controller=$3

cat >"$dir/server.properties" <<END
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:$controller
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$controller
advertised.listeners=PLAINTEXT://127.0.0.1:$port
log.dirs=$dir/data
log.cleaner.enable=false
num.partitions=4
offsets.topic.replication.factor=1
broker.session.timeout.ms=3000
broker.heartbeat.interval.ms=500
END
run=("$JAVA_HOME/bin/java" -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -cp "$jars/*")
[[ -e $dir/data ]] ||
  "${run[@]}" kafka.tools.StorageTool format -t EbbKVEbbKVEbbKVEbbKV0A -c "$dir/server.properties"
exec "${run[@]}" kafka.Kafka "$dir/server.properties"
