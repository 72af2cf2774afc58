{{/* `max by (pod)` keeps a pod that is scraped twice from counting twice. */}}
{{- define "leasehold.alerts" }}
{{- $lease := include "leasehold.lease" . }}
{{- $ours := printf "lease=%q" $lease }}
{{- $leaders := printf `sum by (lease) (max by (lease, pod) (leasehold_state{%s,state="leader"}))` $ours }}
{{- $paused := printf `max by (lease) (leasehold_paused{%s}) == 1` $ours }}
- alert: LeaseholdNoLeader
  expr: ({{ $leaders }} == 0 unless {{ $paused }}) or absent(leasehold_state{ {{- $ours -}} })
  for: 1m
  labels: {severity: critical}
  annotations:
    summary: No pod leads {{ $lease }}.
    description: Run `leasehold status` in a sidecar; it says what that pod waits for.
- alert: LeaseholdPaused
  expr: {{ $paused }}
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: {{ $lease }} has been paused for 15 minutes.
    description: Nobody leads until someone runs `leasehold resume`.
- alert: LeaseholdSeveralLeaders
  expr: {{ $leaders }} > 1
  for: 1m
  labels: {severity: critical}
  annotations:
    summary: More than one pod leads {{ $lease }}.
    description: Look for pods with haMode disabled, or that reach different API servers.
- alert: LeaseholdFlapping
  expr: sum by (lease) (max by (lease, pod) (increase(leasehold_terms_started_total{ {{- $ours -}} }[15m]))) > 5
  labels: {severity: warning}
  annotations:
    summary: More than five terms of {{ $lease }} began in 15 minutes.
    description: leasehold_terms_ended_total and the Lease's Events give the reasons.
- alert: LeaseholdDrainStuck
  expr: max by (lease, pod) (leasehold_drain_age_seconds{ {{- $ours -}} }) > {{ divf (include "leasehold.milliseconds" .Values.prometheusRule.stuckDrain) 1000 }}
  labels: {severity: warning}
  annotations:
    summary: {{ `"{{ $labels.pod }}` }} holds {{ $lease }} for an app that has not stopped."
    description: Nobody leads meanwhile. Deleting the pod forces the move.
- alert: LeaseholdRenewalsFailing
  expr: max by (lease, pod) (increase(leasehold_api_errors_total{ {{- $ours -}} ,operation="renew"}[5m])) > 3
  labels: {severity: warning}
  annotations:
    summary: {{ `"{{ $labels.pod }}` }} keeps failing to renew {{ $lease }}."
    description: The sidecar's log names the API server's error.
{{- if .Values.admissionFence.enabled }}
- alert: LeaseholdFenceNotInForce
  expr: max by (lease, pod) (leasehold_admission_fence_failing{ {{- $ours -}} }) > 0
  for: 1m
  labels: {severity: warning}
  annotations:
    summary: The admission fence of {{ $lease }} is not in force.
    description: No new term can begin. Run `leasehold status` in that pod for the cause.
{{- end }}
{{- if include "leasehold.peerPort" . }}
{{- $deputies := printf "printf `max by (deputy) (leasehold_deputy_info{%s,pod=%%q})` $labels.pod | query | sortByLabel `deputy`" $ours }}
- alert: LeaseholdRidingOut
  expr: max by (lease, pod) (leasehold_ride_out_remaining_seconds{ {{- $ours -}} } and leasehold_riding_out{ {{- $ours -}} } == 1)
  labels: {severity: warning}
  annotations:
    summary: {{ `"{{ $labels.pod }}` }} keeps {{ $lease }} without the API server, for at most {{ `{{ $value | humanizeDuration }}` }} more."
    description: >-
      It leads on the word of {{ printf "{{ range $i, $each := %s }}" $deputies }}{{ `{{ if $i }} and {{ end }}{{ $each.Labels.deputy }}{{ end }}` }}.
      Don't restart it or a deputy until it reaches the API server again.
- alert: LeaseholdNoDeputy
  expr: >-
    max by (lease, pod) (leasehold_deputies{ {{- $ours -}} }) == 0
    and on (lease, pod) leasehold_state{ {{- $ours -}} ,state="leader"} == 1
    and on (lease) leasehold_state{ {{- $ours -}} ,state="candidate"} == 1
  for: 5m
  labels: {severity: warning}
  annotations:
    summary: {{ `"{{ $labels.pod }}` }} leads {{ $lease }} with no deputy, so it can't ride out an outage."
    description: Check that the other pods can reach its port {{ include "leasehold.peerPort" . }}. Run `leasehold status` in one of them for the cause.
{{- end }}
{{- end }}

{{- if .Values.prometheusRule.enabled }}
{{- $rules := list }}
{{- range include "leasehold.alerts" . | fromYamlArray }}
{{- if not (has .alert $.Values.prometheusRule.without) }}{{ $rules = append $rules . }}{{ end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "leasehold.fullname" . | quote }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "leasehold.labels" . | fromYaml | merge (dict) .Values.prometheusRule.labels | toYaml | nindent 4 }}
spec:
  groups:
    - name: leasehold
      rules: {{- toYaml $rules | nindent 8 }}
{{- end }}
