{{/* An idle pod that holds a claim for `kubectl cp`, and needs no release. Takes (list $ COMPONENT CONTAINER CLAIMS). */}}
{{- define "dgse.copyPod" }}
{{- $root := first . }}
{{- $component := index . 1 }}
{{- $values := pick $root.Values.sweep "nodeSelector" "tolerations" "affinity" }}
{{- $_ := set $values "resources" (dict "limits" (dict "cpu" "250m" "memory" "128Mi")) }}
{{- $pod := dict "root" $root "component" $component "values" $values "claims" (last .) "noDask" true }}
apiVersion: v1
kind: Pod
metadata: {{- include "dgse.metadata" (list $root $component) | nindent 2 }}
spec:
  restartPolicy: Never
  {{- include "dgse.podSpec" $pod | nindent 2 }}
  containers:
    - name: {{ index . 2 }}
      command: [sleep, "3600"]
      {{- include "dgse.container" $pod | nindent 6 }}
{{- end }}
