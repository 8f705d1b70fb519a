{{- $id := list . "scheduler" }}
{{- /* The memory manager would take a dataset from a worker between tasks, which then fetches it again. */}}
{{- $keepCopies := dict "name" "DASK_DISTRIBUTED__SCHEDULER__ACTIVE_MEMORY_MANAGER__START" "value" "False" }}
{{- $pod := dict "root" . "component" "scheduler" "values" .Values.scheduler "env" (list $keepCopies) }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "dgse.metadata" $id | nindent 2 }}
spec:
  replicas: 1
  # Two schedulers behind one Service would split the cluster.
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "dgse.selectorLabels" $id | nindent 6 }}
  template:
    metadata: {{- include "dgse.podMetadata" $pod | nindent 6 }}
    spec:
      {{- include "dgse.podSpec" $pod | nindent 6 }}
      containers:
        - name: scheduler
          command: [dask, scheduler]
          args:
            - --protocol={{ include "dgse.protocol" . }}
            - --port=8786
            - --dashboard-address=:8787
          ports:
            - {name: dask, containerPort: 8786}
            - {name: http, containerPort: 8787}
          {{- include "dgse.container" $pod | nindent 10 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "dgse.metadata" $id | nindent 2 }}
spec:
  type: ClusterIP
  selector: {{- include "dgse.selectorLabels" $id | nindent 4 }}
  ports:
    - {name: tcp-dask, port: 8786, targetPort: dask}
    - {name: http-dashboard, port: 8787, targetPort: http}
