{{/* Takes chart, name, rules and namespace. Without a namespace, the rights hold in the whole cluster. */}}
{{- define "leasehold.role" }}
{{- $chart := .chart }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ quote .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "leasehold.labels" $chart | nindent 4 }}
rules: {{- include .rules $chart | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ quote .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "leasehold.labels" $chart | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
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
{{- with include "leasehold.candidates" . }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ quote . }}]
  verbs: [patch]
{{- end }}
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
{{- if (.Values.prefer).newestRevision }}
- apiGroups: [apps]
  resources: [replicasets]
  verbs: [get]
{{- end }}
{{- end }}

{{- define "leasehold.nodeRules" -}}
- apiGroups: [""]
  resources: [nodes]
  verbs: [get]
{{- end }}

{{- if .Values.rbac.create }}
{{- $name := include "leasehold.globalName" . }}
{{- if and (ne .Values.haMode "disabled") (not .Values.witness.secretName) }}
{{- $namespace := include "leasehold.leaseNamespace" . }}
{{- include "leasehold.role" (dict "chart" . "name" (print $name ".lease") "namespace" $namespace "rules" "leasehold.leaseRules") }}
{{- end }}
{{- if include "leasehold.watchesPod" . }}
{{- include "leasehold.role" (dict "chart" . "name" (print $name ".pods") "namespace" .Release.Namespace "rules" "leasehold.podRules") }}
{{- if (.Values.prefer).zone }}
{{- include "leasehold.role" (dict "chart" . "name" (print $name ".nodes") "rules" "leasehold.nodeRules") }}
{{- end }}
{{- end }}
{{- end }}
