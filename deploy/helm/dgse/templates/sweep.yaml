{{- if .Values.sweep.enabled }}
{{- $name := include "dgse.sweepName" . }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "dgse.labels" (list . "sweep") | nindent 4 }}
data:
  sweep.toml: {{ include "dgse.sweepConfig" . | quote }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "dgse.labels" (list . "sweep") | nindent 4 }}
spec: {{- include "dgse.sweepJobSpec" (list . $name) | nindent 2 }}
{{- end }}
