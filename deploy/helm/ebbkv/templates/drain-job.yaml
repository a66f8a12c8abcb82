apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "ebbkv.name" . }}-drain
  labels: {{- include "ebbkv.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-upgrade,pre-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 0
  template:
    metadata:
      # Not the nodes' labels, or the services would send clients here.
      labels: {app.kubernetes.io/name: ebbkv-drain}
    spec:
      {{- include "ebbkv.pod" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: drain
          {{- include "ebbkv.container" . | nindent 10 }}
          # The ConfigMap is still the old release's. To Kubernetes, $$ is a plain $.
          command: [sh, -c, {{ .Files.Get "scripts/drain.sh" | replace "$" "$$" | toJson }}, drain.sh]
          args:
            {{- range $name, $value := .Values.settings }}
            - {{ printf "--%s=%s" $name (toJson $value | trimAll "\"") | replace "$" "$$" | toJson }}
            {{- end }}
          env:
            - {name: NODES, value: {{ .Values.nodes | quote }}}
            - {name: FEWEST_NODES, value: {{ ternary 1 (get .Values.settings "replicas" | default 3) .Values.allowFewerReplicas | quote }}}
            - {name: ADDRESS, value: "{{ include "ebbkv.host" . }}:2379"}
            - {name: PEERS, value: {{ include "ebbkv.peers" . }}}
            - {name: EBBKV_TLS_DIR, value: /etc/ebbkv/tls}
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 128Mi}
          volumeMounts:
            - {name: tls, mountPath: /etc/ebbkv/tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: {{ include "ebbkv.tlsSecret" . }}, defaultMode: 288}
