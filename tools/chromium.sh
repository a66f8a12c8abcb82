#!/usr/bin/env bash
# chromium.sh FLAGS...: runs the Chromium that `./dev env chromium` has unpacked in $CHROMIUM_ROOT.
set -euo pipefail

libraries=$CHROMIUM_ROOT/usr/lib/$(uname -m)-linux-gnu
export LD_LIBRARY_PATH=$libraries:$libraries/pulseaudio
# Its fonts are under this.
export XDG_DATA_HOME=$CHROMIUM_ROOT/usr/share
# The rule keeps its own background requests, and any that a page might make, on this machine.
exec "$CHROMIUM_ROOT/usr/lib/chromium/chromium" \
  '--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' \
  --no-proxy-server "$@"
