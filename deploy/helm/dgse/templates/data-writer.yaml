{{- if .Values.data.writer.enabled }}
{{- $claim := .Values.data.existingClaim | required "data.writer needs the claim's name in data.existingClaim" }}
{{- include "dgse.copyPod" (list . "data-writer" "writer" (dict "data" $claim)) }}
{{- end }}
