{{- $orders := dict "chart" .Subcharts.orders }}
{{- $backups := dict "chart" .Subcharts.backups "beside" (list .Subcharts.orders) }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  replicas: 2
  selector:
    matchLabels: {app: app}
  template:
    metadata:
      labels: {app: app}
    spec:
      nodeSelector: {{ toJson .Values.nodeSelector }}
      serviceAccountName: {{ include "leasehold.serviceAccountName" $orders }}
      initContainers:
        {{- include "leasehold.container" $orders | nindent 8 }}
        {{- include "leasehold.container" $backups | nindent 8 }}
      containers:
        - {{- toYaml .Values.app | nindent 10 }}
          env:
            {{- include "leasehold.appEnv" $orders | nindent 12 }}
            {{- include "leasehold.appEnv" $backups | nindent 12 }}
          volumeMounts:
            {{- include "leasehold.appVolumeMounts" $orders | nindent 12 }}
            {{- include "leasehold.appVolumeMounts" $backups | nindent 12 }}
      volumes:
        {{- include "leasehold.volumes" $orders | nindent 8 }}
        {{- include "leasehold.volumes" $backups | nindent 8 }}
