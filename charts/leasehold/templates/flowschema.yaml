{{- if .Values.flowSchema.enabled }}
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: {{ include "leasehold.globalName" . | quote }}
  labels: {{- include "leasehold.labels" . | nindent 4 }}
spec:
  priorityLevelConfiguration:
    name: {{ quote .Values.flowSchema.priorityLevel }}
  matchingPrecedence: {{ .Values.flowSchema.matchingPrecedence }}
  distinguisherMethod:
    type: ByUser
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount:
            name: {{ include "leasehold.accountName" . | quote }}
            namespace: {{ quote .Release.Namespace }}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          namespaces: [{{ include "leasehold.leaseNamespace" . | quote }}]
          verbs: [get, list, watch, create, update]
{{- end }}
