#!/bin/sh
# Writes down the zone and the name of the machine that this pod is on, as EbbKV's labels.
set -eu
account=/var/run/secrets/kubernetes.io/serviceaccount
case $KUBERNETES_SERVICE_HOST in
  *:*) api=[$KUBERNETES_SERVICE_HOST] ;;
  *) api=$KUBERNETES_SERVICE_HOST ;;
esac
described=$(curl --fail --silent --show-error --max-time 20 --cacert $account/ca.crt \
  --header "Authorization: Bearer $(cat $account/token)" \
  --header 'Accept: application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1' \
  "https://$api:$KUBERNETES_SERVICE_PORT/api/v1/nodes/$MACHINE?pretty=true")

# label LEVEL KEY
label() {
  printf '%s\n' "$described" |
    awk -F '"' -v level="$1" -v key="$2" '$2 == key && $4 != "" { printf "%s=%s,", level, $4; exit }'
}
{ label zone "$ZONE_LABEL" && label host kubernetes.io/hostname; } >/run/ebbkv/labels
