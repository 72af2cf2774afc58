apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  replicas: {{ .Values.replicas | default 2 }}
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
    spec: {{- include "leasehold.podSpec" (dict "chart" .Subcharts.leasehold "spec" .Values.pod) | nindent 6 }}
