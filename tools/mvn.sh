#!/usr/bin/env bash
# Maven, with the project's own Java and a repository in its cache.
set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=tools/env.sh
source "$ROOT/tools/env.sh"

java=$("$ROOT/dev" env java)
export JAVA_HOME=$java/lib/jvm
# This Java has a list of authorities of its own, without those that the system trusts.
trusted=/etc/ssl/certs/java/cacerts
[[ ! -e $trusted ]] || export MAVEN_OPTS=-Djavax.net.ssl.trustStore=$trusted
exec "$java/bin/mvn" --batch-mode --no-transfer-progress "-Dmaven.repo.local=$CACHE/maven" "$@"
