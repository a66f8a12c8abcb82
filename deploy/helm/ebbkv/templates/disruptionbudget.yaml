apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "ebbkv.name" . }}
  labels: {{- include "ebbkv.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "ebbkv.selector" . | nindent 6 }}
