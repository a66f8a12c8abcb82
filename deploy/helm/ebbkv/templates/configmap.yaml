{{- $host := include "ebbkv.host" . }}
{{- $names := list (include "ebbkv.name" .) (trimSuffix ".svc" $host) $host (printf "%s.*" $host) (printf "*.%s.*" (include "ebbkv.peers" .)) }}
{{- $settings := merge (dict
      "data" "/var/lib/ebbkv/data"
      "redis-addr" "0.0.0.0:6379"
      "grpc-addr" "0.0.0.0:2379"
      "http-addr" "0.0.0.0:20180"
      "http-host" (append $names (get .Values.settings "http-host") | compact | join ",")
      "tls-dir" "/etc/ebbkv/tls"
      "password-file" "/etc/ebbkv/password/password")
    (deepCopy .Values.settings)
    (dict "join-timeout" "5m" "log-format" "json") -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "ebbkv.name" . }}
  labels: {{- include "ebbkv.labels" . | nindent 4 }}
data:
  nodes: {{ .Values.nodes | quote }}
  ebbkv.toml: |
    {{- range $name, $value := $settings }}
    {{ $name }} = {{ toJson $value }}
    {{- end }}
  {{- (.Files.Glob "scripts/{locate,ready,start}.sh").AsConfig | nindent 2 }}
