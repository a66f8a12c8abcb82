{{- /* Each is made once, and outlives the release as the volumes do. */}}
{{- $name := include "ebbkv.name" . }}
{{- $made := dict }}
{{- if not .Values.password.existingSecret }}
{{- $_ := set $made "password" (dict "password" (randAlphaNum 32 | b64enc)) }}
{{- end }}
{{- if not .Values.tls.existingSecret }}
{{- $host := include "ebbkv.host" . }}
{{- $peers := include "ebbkv.peers" . }}
{{- $hosts := list "localhost" $name (trimSuffix ".svc" $host) $host (printf "%s.cluster.local" $host) (printf "*.%s" $peers) (printf "*.%s.cluster.local" $peers) }}
{{- $ca := genCA "EbbKV authority" 3650 }}
{{- $node := genSignedCert $name (list "127.0.0.1") $hosts 3650 $ca }}
{{- $client := genSignedCert "client" nil nil 3650 $ca }}
{{- range $suffix, $pair := dict "tls" $node "client-tls" $client }}
{{- $_ := set $made $suffix (dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $pair.Cert) "tls.key" (b64enc $pair.Key)) }}
{{- end }}
{{- end }}
{{- range $suffix, $data := $made }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-{{ $suffix }}
  labels: {{- include "ebbkv.labels" $ | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
data: {{ (lookup "v1" "Secret" $.Release.Namespace (printf "%s-%s" $name $suffix)).data | default $data | toJson }}
{{- end }}
