{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "leasehold.fullname" . | quote }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "leasehold.labels" . | fromYaml | merge (dict) .Values.podMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "leasehold.podSelector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: {{ include "leasehold.opsPortName" . }}
      path: /metrics
      interval: {{ .Values.podMonitor.interval }}
{{- end }}
