{{- if .Values.jupyter.enabled }}
{{- $id := list . "jupyter" }}
{{- $jupyter := .Values.jupyter }}
{{- $secret := include "dgse.tokenSecret" . }}
{{- $claims := dict "home" $jupyter.existingClaim "data" .Values.data.existingClaim }}
{{- if $jupyter.mountResults }}
{{- $_ := set $claims "results" (include "dgse.resultsClaim" .) }}
{{- end }}
{{- $token := dict "name" "JUPYTER_TOKEN" "valueFrom" (dict "secretKeyRef" (dict "name" $secret "key" "token")) }}
{{- $pod := dict "root" . "component" "jupyter" "values" $jupyter "claims" $claims "env" (list $token) "readsData" true }}
{{- if not $jupyter.existingSecret }}
apiVersion: v1
kind: Secret
metadata: {{- include "dgse.metadata" $id | nindent 2 }}
data:
  token: {{ lookup "v1" "Secret" .Release.Namespace $secret | dig "data" "token" (randAlphaNum 48 | b64enc) | quote }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "dgse.metadata" $id | nindent 2 }}
spec:
  replicas: 1
  # The home claim may attach to only one node at a time.
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "dgse.selectorLabels" $id | nindent 6 }}
  template:
    metadata: {{- include "dgse.podMetadata" $pod | nindent 6 }}
    spec:
      {{- include "dgse.podSpec" $pod | nindent 6 }}
      initContainers:
        - name: copy-notebooks
          command: [cp, --recursive, --no-clobber, /opt/dgse/notebooks, /home/dgse]
          {{- include "dgse.container" (merge (dict "values" (pick $jupyter "resources")) (omit $pod "values" "env" "readsData")) | nindent 10 }}
      containers:
        - name: jupyter
          command: [jupyter, lab]
          args:
            - --ip=0.0.0.0
            - --port=8888
            - --no-browser
            - --ServerApp.root_dir=/home/dgse
          ports:
            - {name: http, containerPort: 8888}
          {{- include "dgse.container" $pod | nindent 10 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "dgse.metadata" $id | nindent 2 }}
spec:
  type: ClusterIP
  selector: {{- include "dgse.selectorLabels" $id | nindent 4 }}
  ports:
    - {name: http, port: 8888, targetPort: http}
{{- end }}
