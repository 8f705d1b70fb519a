{{/*
The parts that all pods share. Each takes a dict of:
  root       the chart's context
  component  the pod's role
  values     that role's values: resources, probes and scheduling
  claims     optional: a dict of volume name to claim, for "data", "results" and "home"
  readsData  optional: whether the pod gets the credentials for object storage
  noDask     optional: the pod never talks to the scheduler, so it gets no certificate
*/}}

{{- define "dgse.podMetadata" -}}
{{- $own := include "dgse.selectorLabels" (list .root .component) | fromYaml -}}
labels: {{- merge $own (.values.podLabels | default dict) | toYaml | nindent 2 }}
{{- with .values.podAnnotations }}
annotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "dgse.podSpec" -}}
{{- $claims := .claims | default dict -}}
automountServiceAccountToken: false
{{- with and .readsData .root.Values.data.serviceAccountName }}
serviceAccountName: {{ quote . }}
{{- end }}
{{- /* Service links would define variables like DASK_SCHEDULER_PORT, which Dask reads as settings. */}}
enableServiceLinks: false
{{- /* As PID 1, a command would ignore any SIGTERM it has no handler for, and reap no orphans. */}}
shareProcessNamespace: true
securityContext: {{- toYaml .root.Values.podSecurityContext | nindent 2 }}
{{- with .root.Values.imagePullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}
{{- range $key := list "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" }}
{{- with get $.values $key }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
volumes:
  - name: tmp
    emptyDir: {}
  {{- if not $claims.home }}
  - name: home
    emptyDir: {}
  {{- end }}
  {{- range $name, $claim := $claims }}
  {{- if $claim }}
  - name: {{ $name }}
    persistentVolumeClaim:
      claimName: {{ $claim | quote }}
      {{- if and (eq $name "data") (ne $.component "data-writer") }}
      {{- /* Also stops fsGroup from changing the ownership of the user's files. */}}
      readOnly: true
      {{- end }}
  {{- end }}
  {{- end }}
  {{- if and .root.Values.tls.enabled (not .noDask) }}
  - name: tls
    secret:
      secretName: {{ include "dgse.tlsSecret" .root | quote }}
      {{- if (.root.Values.podSecurityContext).fsGroup }}
      defaultMode: 288 # 0440
      {{- end }}
  {{- end }}
{{- end }}

{{/* Ends inside volumeMounts, so that a caller can add to that list. Also takes "env", a list. */}}
{{- define "dgse.container" -}}
{{- $values := .root.Values -}}
{{- $claims := .claims | default dict -}}
{{- $tls := and $values.tls.enabled (not .noDask) -}}
{{- $slimTag := and (ne .component "jupyter") $values.image.slimTag -}}
image: {{ printf "%s:%s" $values.image.repository (coalesce $slimTag $values.image.tag .root.Chart.AppVersion) | quote }}
imagePullPolicy: {{ $values.image.pullPolicy }}
securityContext: {{- toYaml $values.securityContext | nindent 2 }}
{{- range $key := list "resources" "startupProbe" "readinessProbe" "livenessProbe" }}
{{- with get $.values $key }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
{{- with and .readsData $values.data.existingSecret }}
envFrom:
  - secretRef: {name: {{ quote . }}}
{{- end }}
{{- $own := dict "DASK_SCHEDULER_ADDRESS" (include "dgse.schedulerAddress" .root) }}
{{- if $claims.data }}
{{- $_ := set $own "DGSE_DATA_DIR" "/data" }}
{{- end }}
{{- if $tls }}
{{- $_ := set $own "DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION" "True" }}
{{- $_ := set $own "DASK_DISTRIBUTED__COMM__TLS__CA_FILE" "/etc/dgse/tls/ca.crt" }}
{{- range list "SCHEDULER" "WORKER" "CLIENT" }}
{{- $_ := set $own (printf "DASK_DISTRIBUTED__COMM__TLS__%s__CERT" .) "/etc/dgse/tls/tls.crt" }}
{{- $_ := set $own (printf "DASK_DISTRIBUTED__COMM__TLS__%s__KEY" .) "/etc/dgse/tls/tls.key" }}
{{- end }}
{{- end }}
{{- $env := .env | default list }}
{{- range $name, $value := $own }}
{{- $env = append $env (dict "name" $name "value" $value) }}
{{- end }}
env:
  {{- /* Server-side apply refuses a name that comes twice, so the user's replaces the chart's. */}}
  {{- $byUser := dict }}
  {{- range $values.extraEnv }}
  {{- $_ := set $byUser .name true }}
  {{- end }}
  {{- range $env }}
  {{- if not (hasKey $byUser .name) }}
  {{- list . | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- with $values.extraEnv }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  - {name: home, mountPath: /home/dgse}
  {{- if $claims.data }}
  - {name: data, mountPath: /data, readOnly: {{ ne .component "data-writer" }}}
  {{- end }}
  {{- if $claims.results }}
  - {name: results, mountPath: /results, readOnly: {{ ne .component "sweep" }}}
  {{- end }}
  {{- if $tls }}
  - {name: tls, mountPath: /etc/dgse/tls, readOnly: true}
  {{- end }}
{{- end }}
