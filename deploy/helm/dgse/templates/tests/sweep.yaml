{{- $values := pick .Values.sweep "resources" "nodeSelector" "tolerations" "affinity" }}
{{- $pod := dict "root" . "component" "test" "values" $values }}
apiVersion: v1
kind: Pod
metadata:
  {{- include "dgse.metadata" (list . "test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  restartPolicy: Never
  {{- include "dgse.podSpec" $pod | nindent 2 }}
  containers:
    # Passes only if a worker trains a model and the result comes back.
    - name: test
      command: [dgse, sweep]
      args:
        - --methods=single
        - --folds=2
        - --scheduler={{ include "dgse.schedulerAddress" . }}
        - --wait=120
        - --out=/tmp/results
      {{- include "dgse.container" $pod | nindent 6 }}
