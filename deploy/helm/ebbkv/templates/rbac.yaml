apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "ebbkv.name" . }}
  labels: {{- include "ebbkv.labels" . | nindent 4 }}
{{- if .Values.placement.zoneLabel }}
{{- $role := printf "%s:%s" .Release.Namespace (include "ebbkv.name" .) | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
  labels: {{- include "ebbkv.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $role }}
  labels: {{- include "ebbkv.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role }}}
subjects:
  - kind: ServiceAccount
    name: {{ include "ebbkv.name" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
