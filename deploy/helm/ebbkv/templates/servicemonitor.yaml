{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "ebbkv.name" . }}
  labels: {{ merge (include "ebbkv.labels" . | fromYaml) .Values.serviceMonitor.labels | toJson }}
spec:
  selector:
    matchLabels:
      {{- include "ebbkv.selector" . | nindent 6 }}
      app.kubernetes.io/component: peers
  endpoints:
    - port: http
      scheme: https
      interval: {{ .Values.serviceMonitor.interval }}
      authorization:
        credentials: {name: {{ include "ebbkv.passwordSecret" . }}, key: password}
      tlsConfig:
        serverName: {{ include "ebbkv.host" . }}
        ca:
          secret: {name: {{ include "ebbkv.tlsSecret" . }}, key: ca.crt}
      # The alerts and the dashboard select by these.
      relabelings:
        - {action: replace, targetLabel: job, replacement: ebbkv}
        - {action: replace, targetLabel: cluster, replacement: {{ printf "%s/%s" .Release.Namespace .Release.Name | quote }}}
        - {action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_name]}
{{- end }}
