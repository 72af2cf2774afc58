{{- define "leasehold.role" }}
{{- $chart := .chart }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ quote .name }}
  namespace: {{ quote .namespace }}
  labels: {{- include "leasehold.labels" $chart | nindent 4 }}
rules: {{- include .rules $chart | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ quote .name }}
  namespace: {{ quote .namespace }}
  labels: {{- include "leasehold.labels" $chart | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ quote .name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "leasehold.accountName" $chart | quote }}
    namespace: {{ quote $chart.Release.Namespace }}
{{- end }}

{{- define "leasehold.leaseRules" -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "leasehold.leaseName" . | quote }}]
  verbs: [get, list, watch, update]
# Kubernetes can't limit create by name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
{{- if .Values.admissionFence.enabled }}
- apiGroups: [""]
  resources: [serviceaccounts]
  resourceNames: [{{ include "leasehold.fenceNote" . | quote }}]
  verbs: [get, update]
{{- end }}
{{- if .Values.events }}
- apiGroups: [""]
  resources: [events]
  verbs: [create]
{{- end }}
{{- end }}

{{- define "leasehold.podRules" -}}
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch{{ if .Values.leaderLabel }}, patch{{ end }}]
{{- end }}

{{- if .Values.rbac.create }}
{{- $name := include "leasehold.globalName" . }}
{{- if and (ne .Values.haMode "disabled") (not .Values.witness.secretName) }}
{{- $namespace := include "leasehold.leaseNamespace" . }}
{{- include "leasehold.role" (dict "chart" . "name" (print $name ".lease") "namespace" $namespace "rules" "leasehold.leaseRules") }}
{{- end }}
{{- if include "leasehold.watchesPod" . }}
{{- include "leasehold.role" (dict "chart" . "name" (print $name ".pods") "namespace" .Release.Namespace "rules" "leasehold.podRules") }}
{{- end }}
{{- end }}
