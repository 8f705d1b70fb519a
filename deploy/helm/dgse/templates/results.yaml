{{- $mounted := or .Values.sweep.enabled (and .Values.jupyter.enabled .Values.jupyter.mountResults) }}
{{- if and $mounted (not .Values.results.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "dgse.metadata" (list . "results") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: {{ toJson .Values.results.accessModes }}
  {{- with .Values.results.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.results.size | quote }}
{{- end }}
