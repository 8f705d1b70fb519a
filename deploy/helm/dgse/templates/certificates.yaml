{{- if and .Values.tls.enabled (not .Values.tls.existingSecret) }}
{{- $data := lookup "v1" "Secret" .Release.Namespace (include "dgse.tlsSecret" .) | dig "data" dict }}
{{- if not $data }}
{{- /* The authority's key is not kept, so it signs nothing else. */}}
{{- $authority := genCA "dgse authority" 3650 }}
{{- $signed := genSignedCert "dgse" nil nil 3650 $authority }}
{{- $data = dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $signed.Cert) "tls.key" (b64enc $signed.Key) }}
{{- end }}
apiVersion: v1
kind: Secret
metadata: {{- include "dgse.metadata" (list . "certificates") | nindent 2 }}
type: kubernetes.io/tls
data: {{- toYaml $data | nindent 2 }}
{{- else if and .Values.tls.existingSecret (not .Values.tls.enabled) }}
{{- fail "tls.existingSecret has no effect while tls.enabled is false" }}
{{- end }}
