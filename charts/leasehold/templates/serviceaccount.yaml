{{- if or .Values.serviceAccount.create (not .Values.serviceAccount.name) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "leasehold.accountName" . | quote }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "leasehold.labels" . | nindent 4 }}
{{- end }}
