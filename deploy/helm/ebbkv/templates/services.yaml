apiVersion: v1
kind: Service
metadata:
  name: {{ include "ebbkv.name" . }}
  labels: {{- include "ebbkv.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "ebbkv.selector" . | nindent 4 }}
  ports:
    - {name: redis, port: 6379}
    - {name: grpc, port: 2379}
    - {name: http, port: 20180}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "ebbkv.name" . }}-peers
  labels:
    {{- include "ebbkv.labels" . | nindent 4 }}
    app.kubernetes.io/component: peers
spec:
  clusterIP: None
  # Nodes have to find each other before any is ready.
  publishNotReadyAddresses: true
  selector: {{- include "ebbkv.selector" . | nindent 4 }}
  ports:
    - {name: grpc, port: 2379}
    - {name: http, port: 20180}
