{{- $name := include "ebbkv.name" . }}
{{- $zoneLabel := .Values.placement.zoneLabel }}
{{- $ours := dict "matchLabels" (include "ebbkv.selector" . | fromYaml) }}
{{- $apart := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" $ours }}
{{- /* Scaling restarts no pod. */}}
{{- $checksum := omit (include (print .Template.BasePath "/configmap.yaml") . | fromYaml).data "nodes" | toJson | sha256sum -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- include "ebbkv.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.nodes }}
  serviceName: {{ $name }}-peers
  # After all have been down, none is ready until a majority is back. Updates still go one by one.
  podManagementPolicy: Parallel
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  selector: {{ toJson $ours }}
  template:
    metadata:
      labels: {{- include "ebbkv.labels" . | nindent 8 }}
      annotations: {{ merge (dict "checksum/config" $checksum) .Values.podAnnotations | toJson }}
    spec:
      {{- include "ebbkv.pod" . | nindent 6 }}
      serviceAccountName: {{ $name }}
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      affinity:
        podAntiAffinity:
          {{- if eq .Values.placement.antiAffinity "required" }}
          requiredDuringSchedulingIgnoredDuringExecution: [{{ toJson $apart }}]
          {{- else }}
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 100, podAffinityTerm: {{ toJson $apart }}}
          {{- end }}
      {{- if $zoneLabel }}
      topologySpreadConstraints:
        - topologyKey: {{ quote $zoneLabel }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {{ toJson $ours }}
      initContainers:
        - name: locate
          {{- include "ebbkv.container" . | nindent 10 }}
          command: [sh, /etc/ebbkv/config/locate.sh]
          env:
            - {name: MACHINE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: ZONE_LABEL, value: {{ quote $zoneLabel }}}
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - {name: config, mountPath: /etc/ebbkv/config, readOnly: true}
            - {name: run, mountPath: /run/ebbkv}
            - {name: account, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
      {{- end }}
      containers:
        - name: ebbkv
          {{- include "ebbkv.container" . | nindent 10 }}
          command: [sh, /etc/ebbkv/config/start.sh]
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
            - {name: MACHINE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: CLUSTER, value: {{ $name }}}
            - {name: PEERS, value: {{ include "ebbkv.peers" . }}}
            - {name: CATCH_UP_SECONDS, value: {{ .Values.catchUpSeconds | int | quote }}}
            - {name: EBBKV_TLS_DIR, value: /etc/ebbkv/tls}
          ports:
            - {name: redis, containerPort: 6379}
            - {name: grpc, containerPort: 2379}
            - {name: http, containerPort: 20180}
          resources: {{ toJson .Values.resources }}
          # Up to an hour to replay the WAL.
          startupProbe:
            tcpSocket: {port: http}
            periodSeconds: 2
            failureThreshold: 1800
          # Not /healthz: a restart is no remedy for a full disk.
          livenessProbe:
            httpGet: {scheme: HTTPS, port: http, path: /config}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            exec: {command: [sh, /etc/ebbkv/config/ready.sh]}
            periodSeconds: 5
            timeoutSeconds: 10
          lifecycle:
            preStop:
              exec: {command: [ebbkv, node, hand-over, "--addr=localhost:2379", --timeout=10s]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/ebbkv}
            - {name: config, mountPath: /etc/ebbkv/config, readOnly: true}
            - {name: tls, mountPath: /etc/ebbkv/tls, readOnly: true}
            - {name: password, mountPath: /etc/ebbkv/password, readOnly: true}
            - {name: run, mountPath: /run/ebbkv}
      # 288 is mode 0440.
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        - name: tls
          secret: {secretName: {{ include "ebbkv.tlsSecret" . }}, defaultMode: 288}
        - name: password
          secret: {secretName: {{ include "ebbkv.passwordSecret" . }}, defaultMode: 288}
        - name: run
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        {{- if $zoneLabel }}
        - name: account
          projected:
            sources:
              - serviceAccountToken: {path: token, expirationSeconds: 3600}
              - configMap: {name: kube-root-ca.crt}
        {{- end }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.storage.size }}}
