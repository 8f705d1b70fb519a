{{/*
The sweep's --config file. Users' text goes here and not into arguments, where Kubernetes would
expand $(NAME). JSON scalars and lists are valid TOML once DEL is escaped; toToml would write 10 as 10.0.
*/}}
{{- define "dgse.sweepConfig" -}}
{{- $ofTheJob := list "enabled" "command" "extraConfig" "modules" "out" "wait" "backoffLimit" "resources" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" "podAnnotations" "podLabels" -}}
{{- $unset := list "null" "\"\"" "[]" "{}" -}}
{{- $options := dict -}}
{{- range $key, $value := .Values.sweep -}}
{{- if not (or (has $key $ofTheJob) (has (toJson $value) $unset)) -}}
{{- $_ := set $options (snakecase $key) $value -}}
{{- end -}}
{{- end -}}
{{- if kindIs "map" $options.class_weight -}}
{{- $pairs := list -}}
{{- range $label, $weight := $options.class_weight -}}
{{- $pairs = append $pairs (printf "%s=%s" $label (toJson $weight)) -}}
{{- end -}}
{{- $_ := set $options "class_weight" $pairs -}}
{{- end -}}
{{- /* The chart itself acts on datasets and read_on, so it must find them under their own values. */ -}}
{{- $reserved := concat $ofTheJob (list "scheduler" "workers" "datasets" "read_on") -}}
{{- range $key, $value := .Values.sweep.extraConfig -}}
{{- $name := replace "-" "_" $key -}}
{{- if or (hasKey $options $name) (has $name $reserved) -}}
{{- fail (printf "sweep.extraConfig.%s is set by the chart or by a value of its own" $key) -}}
{{- end -}}
{{- if not (has (toJson $value) $unset) -}}
{{- $_ := set $options $name $value -}}
{{- end -}}
{{- end -}}
{{- if and (eq .Values.sweep.command "choose") (ne (len ($options.datasets | default list)) 1) -}}
{{- fail "sweep.command choose needs exactly one table in sweep.datasets" -}}
{{- end -}}
{{- range $key, $value := $options -}}
{{ toJson $key }} = {{ toJson $value | replace "\x7f" "\\u007f" }}
{{ end -}}
{{- end }}

{{/* Takes (list $ SECRET), the Secret that holds that file and the modules. */}}
{{- define "dgse.sweepJobSpec" -}}
{{- $root := first . -}}
{{- $sweep := $root.Values.sweep -}}
{{- $claims := dict "results" (include "dgse.resultsClaim" $root) "data" $root.Values.data.existingClaim -}}
{{- /* A retry finds the text embeddings of the last pod. A folder of results cannot start with a dot. */ -}}
{{- $env := list (dict "name" "DGSE_CACHE_DIR" "value" "/results/.cache") -}}
{{- if $sweep.modules -}}
{{- $env = append $env (dict "name" "PYTHONPATH" "value" "/etc/dgse/sweep") -}}
{{- end -}}
{{- $pod := dict "root" $root "component" "sweep" "values" $sweep "claims" $claims "env" $env "readsData" true -}}
backoffLimit: {{ int $sweep.backoffLimit }}
podFailurePolicy:
  rules:
    - action: Ignore
      onPodConditions: [{type: DisruptionTarget, status: "True"}]
    # Bad input fails in the same way every time.
    - action: FailJob
      onExitCodes: {containerName: sweep, operator: In, values: [2]}
template:
  metadata: {{- include "dgse.podMetadata" $pod | nindent 4 }}
  spec:
    restartPolicy: Never
    {{- include "dgse.podSpec" $pod | nindent 4 }}
      - name: config
        secret: {secretName: {{ last . }}}
    containers:
      - name: sweep
        # In an upgrade the last Job's pod may still be stopping, and dgse refuses a second writer.
        command: [flock, --no-fork, /results/.{{ $sweep.out }}.lock, dgse, {{ $sweep.command }}]
        args:
          - --config=/etc/dgse/sweep/sweep.toml
          - --scheduler={{ include "dgse.schedulerAddress" $root }}
          - --wait={{ int $sweep.wait }}
          - --out=/results/{{ $sweep.out }}
        {{- if $claims.data }}
        workingDir: /data
        {{- end }}
        terminationMessagePolicy: FallbackToLogsOnError
        {{- include "dgse.container" $pod | nindent 8 }}
          - {name: config, mountPath: /etc/dgse/sweep, readOnly: true}
{{- end }}

{{/* A Job's template is immutable, so a changed sweep gets a new name and replaces the old Job. */}}
{{- define "dgse.sweepName" -}}
{{- $contents := print (include "dgse.sweepConfig" .) (toJson .Values.sweep.modules) (include "dgse.sweepJobSpec" (list . "")) -}}
{{ include "dgse.fullname" . }}-sweep-{{ sha256sum $contents | trunc 8 }}
{{- end }}
