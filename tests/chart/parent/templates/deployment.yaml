{{- $leasehold := dict "chart" .Subcharts.leasehold "replicas" .Values.replicas }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: app}
  template:
    metadata:
      labels: {app: app}
    spec:
      nodeSelector: {{ toJson .Values.nodeSelector }}
      shareProcessNamespace: {{ .Values.shareProcessNamespace }}
      serviceAccountName: {{ include "leasehold.serviceAccountName" $leasehold }}
      initContainers: {{- include "leasehold.container" $leasehold | nindent 8 }}
      containers:
        - {{- toYaml .Values.app | nindent 10 }}
          env: {{- include "leasehold.appEnv" $leasehold | nindent 12 }}
          volumeMounts: {{- include "leasehold.appVolumeMounts" $leasehold | nindent 12 }}
      volumes: {{- include "leasehold.volumes" $leasehold | nindent 8 }}
