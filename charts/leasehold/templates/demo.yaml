{{- if .Values.demo.enabled }}
{{- $replicas := kindIs "invalid" .Values.replicas | ternary 3 .Values.replicas }}
{{- $leasehold := dict "chart" . "replicas" $replicas }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "leasehold.metadata" . | nindent 2 }}
spec:
  replicas: {{ $replicas }}
  {{- if eq .Values.haMode "disabled" }}
  strategy:
    type: Recreate
  {{- end }}
  selector:
    matchLabels: {{- include "leasehold.demoSelector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "leasehold.demoSelector" . | nindent 8 }}
    spec:
      serviceAccountName: {{ include "leasehold.serviceAccountName" $leasehold }}
      automountServiceAccountToken: false
      initContainers: {{- include "leasehold.container" $leasehold | nindent 8 }}
      containers:
        - name: app
          image: {{ include "leasehold.image" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [watch]
          env: {{- include "leasehold.appEnv" $leasehold | nindent 12 }}
          volumeMounts: {{- include "leasehold.appVolumeMounts" $leasehold | nindent 12 }}
          resources: {{- include "leasehold.resources" (list .Values.resources .Values.cpuLimit) | nindent 12 }}
          securityContext: {{- include "leasehold.securityContext" . | nindent 12 }}
      volumes: {{- include "leasehold.volumes" $leasehold | nindent 8 }}
{{- end }}
