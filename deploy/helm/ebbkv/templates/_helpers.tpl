{{/* Short enough for the suffixes of pods, and of their revisions. */}}
{{- define "ebbkv.name" -}}
{{- $name := contains "ebbkv" .Release.Name | ternary .Release.Name (printf "%s-ebbkv" .Release.Name) -}}
{{- if gt (len $name) 50 }}{{ fail "the release's name is too long; give up to 44 characters" }}{{ end -}}
{{- $name | replace "." "-" -}}
{{- end }}

{{- define "ebbkv.host" -}}
{{ include "ebbkv.name" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{/* The domain in which each pod has its name. */}}
{{- define "ebbkv.peers" -}}
{{ include "ebbkv.name" . }}-peers.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "ebbkv.selector" -}}
app.kubernetes.io/name: ebbkv
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "ebbkv.labels" -}}
{{ include "ebbkv.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "ebbkv.tlsSecret" -}}
{{ .Values.tls.existingSecret | default (printf "%s-tls" (include "ebbkv.name" .)) | quote }}
{{- end }}

{{- define "ebbkv.passwordSecret" -}}
{{ .Values.password.existingSecret | default (printf "%s-password" (include "ebbkv.name" .)) | quote }}
{{- end }}

{{- define "ebbkv.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
nodeSelector: {{ toJson .Values.placement.nodeSelector }}
tolerations: {{ toJson .Values.placement.tolerations }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "ebbkv.container" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}
