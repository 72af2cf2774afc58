{{- /*
A pod that any policy selects takes only the ingress that some policy allows. So the first policy
must allow all other ports, or it would close them, and a further one must not, or it would open them.
*/}}
{{- $port := include "leasehold.peerPort" . | int }}
{{- if and $port ((.Values.peers).networkPolicy).enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "leasehold.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "leasehold.podSelector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- include "leasehold.podSelector" . | nindent 14 }}
      ports:
        - {protocol: TCP, port: {{ $port }}}
    {{- if not .Values.peers.networkPolicy.alreadyIsolated }}
    - ports:
        {{- if gt $port 1 }}
        - {protocol: TCP, port: 1, endPort: {{ sub $port 1 }}}
        {{- end }}
        {{- if lt $port 65535 }}
        - {protocol: TCP, port: {{ add $port 1 }}, endPort: 65535}
        {{- end }}
        - {protocol: UDP}
        - {protocol: SCTP}
    {{- end }}
{{- end }}
