{{- if .Values.results.reader.enabled }}
{{- include "dgse.copyPod" (list . "results-reader" "reader" (dict "results" (include "dgse.resultsClaim" .))) }}
{{- end }}
