{{- if .Values.service.enabled }}
{{- $leader := dict (include "leasehold.leaderLabelKey" .) (splitList "=" .Values.leaderLabel | last) }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "leasehold.serviceName" . | quote }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "leasehold.labels" . | nindent 4 }}
spec:
  selector: {{- include "leasehold.podSelector" . | fromYaml | merge $leader | toYaml | nindent 4 }}
  ports: {{- toYaml .Values.service.ports | nindent 4 }}
{{- end }}
