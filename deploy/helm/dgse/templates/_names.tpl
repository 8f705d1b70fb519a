{{/* At most 48 characters, which leaves room for the longest suffix within Kubernetes' 63. */}}
{{- define "dgse.fullname" -}}
{{- $name := contains "dgse" .Release.Name | ternary .Release.Name (printf "%s-dgse" .Release.Name) -}}
{{- $name = .Values.fullnameOverride | default $name -}}
{{- if regexMatch "^[a-z][-a-z0-9]{0,47}$" $name -}}
{{- $name -}}
{{- else -}}
{{- /* Too long for a Service, or with a dot or a leading digit. The hash keeps releases apart. */ -}}
{{- printf "dgse-%s-%s" ($name | replace "." "-" | trunc 34) (sha256sum $name | trunc 8) -}}
{{- end -}}
{{- end }}

{{- define "dgse.releaseLabels" -}}
app.kubernetes.io/name: dgse
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes (list $ COMPONENT), as do the next two. */}}
{{- define "dgse.selectorLabels" -}}
{{ include "dgse.releaseLabels" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "dgse.labels" -}}
{{- $root := first . -}}
{{ include "dgse.selectorLabels" . }}
app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
helm.sh/chart: {{ printf "dgse-%s" $root.Chart.Version | replace "+" "_" | quote }}
{{- end }}

{{- define "dgse.metadata" -}}
name: {{ include "dgse.fullname" (first .) }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "dgse.labels" . | nindent 2 }}
{{- end }}

{{- define "dgse.protocol" -}}
{{ .Values.tls.enabled | ternary "tls" "tcp" }}
{{- end }}

{{- define "dgse.schedulerAddress" -}}
{{ include "dgse.protocol" . }}://{{ include "dgse.fullname" . }}-scheduler:8786
{{- end }}

{{- define "dgse.resultsClaim" -}}
{{ .Values.results.existingClaim | default (printf "%s-results" (include "dgse.fullname" .)) }}
{{- end }}

{{- define "dgse.tlsSecret" -}}
{{ .Values.tls.existingSecret | default (printf "%s-certificates" (include "dgse.fullname" .)) }}
{{- end }}

{{- define "dgse.tokenSecret" -}}
{{ .Values.jupyter.existingSecret | default (printf "%s-jupyter" (include "dgse.fullname" .)) }}
{{- end }}
