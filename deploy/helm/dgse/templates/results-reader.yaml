{{- if .Values.results.reader.enabled }}
{{- $values := pick .Values.sweep "nodeSelector" "tolerations" "affinity" }}
{{- $_ := set $values "resources" (dict "limits" (dict "cpu" "250m" "memory" "128Mi")) }}
{{- $pod := dict "root" . "component" "results-reader" "values" $values "claims" (dict "results" (include "dgse.resultsClaim" .)) }}
apiVersion: v1
kind: Pod
metadata: {{- include "dgse.metadata" (list . "results-reader") | nindent 2 }}
spec:
  restartPolicy: Never
  {{- include "dgse.podSpec" $pod | nindent 2 }}
  containers:
    - name: reader
      command: [sleep, "3600"]
      {{- include "dgse.container" $pod | nindent 6 }}
{{- end }}
