{{- $id := list . "worker" }}
{{- $worker := .Values.worker }}
{{- $patience := 120 }}
{{- /* Whatever its --death-timeout, a worker stops when one connection times out, by default after 30 s. */}}
{{- $connect := dict "name" "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT" "value" (printf "%ds" $patience) }}
{{- /* A pod that overfills its volume is evicted, and Dask does not count a shuffle's files as spilled. */}}
{{- $size := $worker.scratch.size }}
{{- $half := printf "%v%s" (divf (regexFind "[0-9]+" $size) 2) (regexFind "[MGT]i?" $size) }}
{{- $spill := dict "name" "DASK_DISTRIBUTED__WORKER__MEMORY__MAX_SPILL" "value" $half }}
{{- /* By default a shuffle's shards may take a gigabyte while they wait to be sent. */}}
{{- $shards := dict "name" "DASK_DISTRIBUTED__P2P__COMM__BUFFER" "value" "100MiB" }}
{{- $values := deepCopy $worker }}
{{- if not (or $worker.scratch.storageClass (get (($worker.resources).requests | default dict) "ephemeral-storage")) }}
{{- $_ := mergeOverwrite $values (dict "resources" (dict "requests" (dict "ephemeral-storage" $size))) }}
{{- end }}
{{- $pod := dict "root" . "component" "worker" "values" $values "env" (list $connect $spill $shards) "readsData" true }}
{{- if eq .Values.sweep.readOn "workers" }}
{{- $_ := set $pod "claims" (dict "data" .Values.data.existingClaim) }}
{{- end }}
{{- $resources := $worker.resources | default dict }}
{{- $limits := $resources.limits | default dict }}
{{- $requests := $resources.requests | default dict }}
{{- $cpu := coalesce $limits.cpu $requests.cpu 1 | toString }}
{{- $cores := divf (trimSuffix "m" $cpu) (hasSuffix "m" $cpu | ternary 1000 1) }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "dgse.metadata" $id | nindent 2 }}
spec:
  {{- if not $worker.autoscaling.enabled }}
  replicas: {{ int $worker.replicas }}
  {{- end }}
  # A rolling update would mix two images in one sweep.
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "dgse.selectorLabels" $id | nindent 6 }}
  template:
    metadata: {{- include "dgse.podMetadata" $pod | nindent 6 }}
    spec:
      {{- include "dgse.podSpec" $pod | nindent 6 }}
        - name: scratch
          {{- with $worker.scratch.storageClass }}
          ephemeral:
            volumeClaimTemplate:
              spec:
                accessModes: [ReadWriteOnce]
                storageClassName: {{ quote . }}
                resources: {requests: {storage: {{ $size }}}}
          {{- else }}
          emptyDir: {sizeLimit: {{ $size }}}
          {{- end }}
      containers:
        - name: worker
          command: [dask, worker]
          args:
            - {{ include "dgse.schedulerAddress" . | quote }}
            - --nthreads={{ ceil $cores | int | max 1 }}
            - {{ printf "--memory-limit=%v" (coalesce $limits.memory $requests.memory "auto") | quote }}
            - --local-directory=/scratch
            - --death-timeout={{ $patience }}
            # This port still answers /health and /metrics.
            - --no-dashboard
            - --dashboard-address=:8790
          ports:
            - {name: http, containerPort: 8790}
          {{- include "dgse.container" $pod | nindent 10 }}
            - {name: scratch, mountPath: /scratch}
{{- with $worker.autoscaling }}
{{- if .enabled }}
{{- if gt (int .minReplicas) (int .maxReplicas) }}
{{- fail "worker.autoscaling.minReplicas is above maxReplicas" }}
{{- end }}
{{- if not (or $limits.cpu $requests.cpu) }}
{{- fail "worker.autoscaling needs a CPU request or limit in worker.resources" }}
{{- end }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "dgse.metadata" $id | nindent 2 }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ include "dgse.fullname" $ }}-worker
  minReplicas: {{ int .minReplicas }}
  maxReplicas: {{ int .maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ int .targetCPUUtilizationPercentage }}}
{{- end }}
{{- end }}
