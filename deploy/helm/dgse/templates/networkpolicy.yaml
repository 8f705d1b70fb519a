{{- if .Values.networkPolicy.enabled }}
# Nothing reaches this release's pods but what the next two policies admit.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "dgse.metadata" (list . "deny-ingress") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "dgse.releaseLabels" . | nindent 6 }}
  policyTypes: [Ingress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "dgse.metadata" (list . "scheduler") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "dgse.selectorLabels" (list . "scheduler") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8786}, {port: 8787}]
      from:
        - podSelector:
            matchLabels: {{- include "dgse.releaseLabels" . | nindent 14 }}
        - podSelector:
            matchLabels:
              {{ include "dgse.fullname" . }}-client: "true"
        {{- with .Values.networkPolicy.extraClients }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "dgse.metadata" (list . "worker") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "dgse.selectorLabels" (list . "worker") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    # Any port: workers and their nannies choose their own.
    - from:
        - podSelector:
            matchLabels: {{- include "dgse.releaseLabels" . | nindent 14 }}
{{- end }}
