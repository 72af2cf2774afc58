{{/* Names and labels. Every template takes the chart's own scope. */}}

{{- define "leasehold.fullname" -}}
{{- if contains .Chart.Name .Release.Name }}{{ .Release.Name }}
{{- else }}{{ .Release.Name }}-{{ .Chart.Name | lower }}{{ end }}
{{- end }}

{{/* For objects outside the release's namespace, where release names may repeat. */}}
{{- define "leasehold.globalName" -}}
{{ include "leasehold.fullname" . }}.{{ .Release.Namespace }}
{{- end }}

{{- define "leasehold.leaseName" -}}
{{ .Values.lease.name | default .Release.Name }}
{{- end }}

{{- define "leasehold.leaseNamespace" -}}
{{ .Values.lease.namespace | default .Release.Namespace }}
{{- end }}

{{- define "leasehold.lease" -}}
{{ include "leasehold.leaseNamespace" . }}/{{ include "leasehold.leaseName" . }}
{{- end }}

{{/* The ServiceAccount in which the sidecars note the holder for the admission fence. */}}
{{- define "leasehold.fenceNote" -}}
{{ include "leasehold.leaseName" . }}.leasehold-fence
{{- end }}

{{/* The Lease on which the sidecars list themselves. Empty if its name would be too long. */}}
{{- define "leasehold.candidates" -}}
{{- $name := print (include "leasehold.leaseName" .) ".leasehold-candidates" }}
{{- if le (len $name) 253 }}{{ $name }}{{ end }}
{{- end }}

{{/* It also begins the names of the sidecar's volumes. A dependency's alias is its chart's name. */}}
{{- define "leasehold.containerName" -}}
{{- $alias := ne .Chart.Name "leasehold" | ternary (.Chart.Name | lower | replace "_" "-") "" -}}
{{ list "leasehold" (.Values.election | default $alias) | compact | join "-" }}
{{- end }}

{{/* Takes the scope and the port's purpose. A port's name has at most 15 characters. */}}
{{- define "leasehold.portName" -}}
{{- $container := include "leasehold.containerName" (first .) -}}
{{ eq $container "leasehold" | ternary (print "leasehold-" (last .)) (print (last .) "-" (sha256sum $container | trunc 8)) }}
{{- end }}
{{- define "leasehold.opsPortName" -}}
{{ include "leasehold.portName" (list . "ops") }}
{{- end }}

{{/* What the app's variables begin with, and where it finds the secret and the socket. */}}
{{- define "leasehold.variablePrefix" -}}
{{ .Values.urlVariable | default "LEASEHOLD_URL" | trimSuffix "_URL" }}
{{- end }}
{{- define "leasehold.appDirectory" -}}
/run/{{ include "leasehold.variablePrefix" . | lower | replace "_" "-" }}
{{- end }}

{{- define "leasehold.accountName" -}}
{{ .Values.serviceAccount.name | default (include "leasehold.fullname" .) }}
{{- end }}

{{- define "leasehold.serviceName" -}}
{{ .Values.service.name | default (print .Release.Name "-leader") }}
{{- end }}

{{- define "leasehold.leaderLabelKey" -}}
{{ splitList "=" .Values.leaderLabel | first }}
{{- end }}

{{- define "leasehold.labels" -}}
app.kubernetes.io/name: leasehold
app.kubernetes.io/instance: {{ quote .Release.Name }}
app.kubernetes.io/version: {{ quote .Chart.AppVersion }}
app.kubernetes.io/managed-by: {{ quote .Release.Service }}
{{- end }}

{{- define "leasehold.metadata" -}}
name: {{ include "leasehold.fullname" . | quote }}
namespace: {{ quote .Release.Namespace }}
labels: {{- include "leasehold.labels" . | nindent 2 }}
{{- end }}

{{- define "leasehold.demoSelector" -}}
app.kubernetes.io/name: leasehold-demo
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{/* The labels of the app's pods; empty if the chart can't know them. */}}
{{- define "leasehold.podSelector" -}}
{{- with .Values.podSelector | default .Values.inject.selector }}{{ toYaml . }}
{{- else }}{{ if .Values.demo.enabled }}{{ include "leasehold.demoSelector" . }}{{ end }}
{{- end }}
{{- end }}
