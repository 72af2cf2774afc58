{{/* How values become the sidecar's settings. Every template takes the chart's own scope. */}}

{{- define "leasehold.image" -}}
{{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
{{- end }}

{{- define "leasehold.opsEnabled" -}}
{{ if or .Values.ops.enabled .Values.podMonitor.enabled }}true{{ end }}
{{- end }}

{{/* Empty unless the sidecar rides out outages. `helm upgrade --reuse-values` may bring no `peers`. */}}
{{- define "leasehold.peerPort" -}}
{{ if and .Values.rideOut (ne .Values.haMode "disabled") }}{{ (.Values.peers).port | default 4042 | int }}{{ end }}
{{- end }}

{{- define "leasehold.watchesPod" -}}
{{ if and .Values.watchPod (ne .Values.haMode "disabled") }}true{{ end }}
{{- end }}

{{/* Empty if it is off. YAML reads a bare `off` as false. */}}
{{- define "leasehold.unreadyTimeout" -}}
{{- if not (has (toString .Values.unreadyTimeout) (list "off" "false")) }}
{{- .Values.unreadyTimeout | default (ternary "30s" "" .Values.service.enabled) }}
{{- end }}
{{- end }}

{{- define "leasehold.listensBeyondLoopback" -}}
{{ if not (regexMatch `^(unix|localhost|127\.0\.0\.1|\[::1\]):` .Values.listen) }}true{{ end }}
{{- end }}

{{- define "leasehold.settings" -}}
{{- $values := .Values }}
{{- $settings := dict
  "LEASE" (include "leasehold.leaseName" .)
  "NAMESPACE" (include "leasehold.leaseNamespace" .)
  "ASSUME_NEW" (and $values.lease.assumeNew "true")
  "IDENTITY" (list $values.witness.clusterName $values.identity | compact | join "-")
  "NODE" "$(NODE_NAME)"
  "LEASE_DURATION" $values.lease.duration
  "RENEW_DEADLINE" $values.lease.renewDeadline
  "RETRY_PERIOD" $values.lease.retryPeriod
  "CAMPAIGN" $values.campaign
  "HA_MODE" $values.haMode
  "STANDBY_DELAY" (ternary $values.standbyDelay "" (eq $values.haMode "standby"))
  "DRAIN_TIMEOUT" $values.drainTimeout
  "HEARTBEAT" $values.heartbeat
  "LISTEN" $values.listen
  "STATE_DIR" (ternary "/var/lib/leasehold" "" $values.keepState)
  "ADMISSION_FENCE" (ternary "true" "" $values.admissionFence.enabled)
  "LEADER_LABEL" $values.leaderLabel
  "EVENTS" (toString $values.events)
  "LOG_FORMAT" $values.log.format
  "LOG_LEVEL" $values.log.level
}}
{{- if include "leasehold.watchesPod" . }}
{{- $_ := set $settings "POD" "$(POD_NAMESPACE)/$(POD_NAME)" }}
{{- $_ = set $settings "APP_CONTAINER" $values.appContainer }}
{{- $_ = set $settings "UNREADY_TIMEOUT" (include "leasehold.unreadyTimeout" .) }}
{{- $_ = set $settings "PREFER_NEWEST_REVISION" (and ($values.prefer).newestRevision "true") }}
{{- $_ = set $settings "PREFER_ZONE" ($values.prefer).zone }}
{{- end }}
{{- if ne $values.haMode "disabled" }}
{{- $_ := set $settings "PRIORITY" (int64 $values.priority) }}
{{- $_ = set $settings "TAKE_OVER_AFTER" $values.takeOverAfter }}
{{- end }}
{{- if include "leasehold.opsEnabled" . }}
{{- $_ := set $settings "OPS_LISTEN" (printf ":%d" (int $values.ops.port)) }}
{{- end }}
{{- with include "leasehold.peerPort" . }}
{{- $_ := set $settings "RIDE_OUT" $values.rideOut }}
{{- /* The sidecar takes brackets around an address of either family. */}}
{{- $_ = set $settings "PEER_LISTEN" (print "[$(POD_IP)]:" .) }}
{{- $_ = set $settings "PEER_ADVERTISE" ($values.peers).advertise }}
{{- end }}
{{- if $values.witness.secretName }}
{{- $_ := set $settings "KUBECONFIG" (print "/etc/leasehold/witness/" $values.witness.key) }}
{{- /* The kubelet would expand $(NAME) in this free text. */}}
{{- $_ = set $settings "CONTEXT" (replace "$" "$$" $values.witness.context) }}
{{- end -}}
- name: POD_NAME
  valueFrom: {fieldRef: {fieldPath: metadata.name}}
- name: POD_NAMESPACE
  valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
- name: NODE_NAME
  valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
{{- if include "leasehold.peerPort" . }}
- name: POD_IP
  valueFrom: {fieldRef: {fieldPath: status.podIP}}
{{- end }}
{{- range $name, $value := $settings }}
{{- if $value }}
- name: LEASEHOLD_{{ $name }}
  value: {{ quote $value }}
{{- end }}
{{- end }}
{{- end }}
