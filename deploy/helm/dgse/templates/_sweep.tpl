{{/*
The sweep's --config file. Users' text goes here and not into arguments, where Kubernetes would
expand $(NAME). JSON scalars and lists are valid TOML once DEL is escaped; toToml would write 10 as 10.0.
*/}}
{{- define "dgse.sweepConfig" -}}
{{- $options := pick .Values.sweep "datasets" "preset" "methods" "learner" "sizes" "k" "folds" "repeats" "seed" "target" "groups" "drop" "batch" -}}
{{- range $key, $value := .Values.sweep.extraConfig -}}
{{- if or (hasKey $.Values.sweep $key) (has $key (list "folds" "repeats" "seed" "target" "groups" "batch" "scheduler" "workers")) -}}
{{- fail (printf "sweep.extraConfig.%s is set by the chart or by a value of its own" $key) -}}
{{- end -}}
{{- $_ := set $options $key $value -}}
{{- end -}}
{{- range $key, $value := $options -}}
{{- if not (has (toJson $value) (list "null" "\"\"" "[]")) -}}
{{ toJson $key }} = {{ toJson $value | replace "\x7f" "\\u007f" }}
{{ end -}}
{{- end -}}
{{- end }}

{{/* Takes (list $ CONFIGMAP). */}}
{{- define "dgse.sweepJobSpec" -}}
{{- $root := first . -}}
{{- $sweep := $root.Values.sweep -}}
{{- $claims := dict "results" (include "dgse.resultsClaim" $root) "data" $root.Values.data.existingClaim -}}
{{- $pod := dict "root" $root "component" "sweep" "values" $sweep "claims" $claims -}}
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
        configMap: {name: {{ last . }}}
    containers:
      - name: sweep
        # In an upgrade the last Job's pod may still be stopping, and dgse refuses a second writer.
        command: [flock, --no-fork, /results/.{{ $sweep.out }}.lock, dgse, sweep]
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
{{- $contents := print (include "dgse.sweepConfig" .) (include "dgse.sweepJobSpec" (list . "")) -}}
{{ include "dgse.fullname" . }}-sweep-{{ sha256sum $contents | trunc 8 }}
{{- end }}
