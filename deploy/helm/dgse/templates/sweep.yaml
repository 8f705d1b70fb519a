{{- if .Values.sweep.enabled }}
{{- $name := include "dgse.sweepName" . }}
{{- /* A Secret, since a URL may hold a password and a learner's settings a key. */}}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "dgse.labels" (list . "sweep") | nindent 4 }}
data:
  sweep.toml: {{ include "dgse.sweepConfig" . | b64enc | quote }}
  {{- range $module, $text := .Values.sweep.modules }}
  {{ $module }}.py: {{ b64enc $text | quote }}
  {{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "dgse.labels" (list . "sweep") | nindent 4 }}
spec: {{- include "dgse.sweepJobSpec" (list . $name) | nindent 2 }}
{{- end }}
