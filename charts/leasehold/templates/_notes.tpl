{{/* Whether the app is wrapped or has to ask. Takes a dict with chart, for a parent's NOTES.txt too. */}}
{{- define "leasehold.notes" -}}
{{- $values := .chart.Values }}
{{- if not (include "leasehold.wraps" .chart) -}}
THE APP IS NOT WRAPPED: it runs in every pod, and leasehold doesn't stop it. It has to ask the
sidecar at ${{ include "leasehold.variablePrefix" .chart }}_URL before it acts, or every replica will go on working. For an app
that doesn't ask, set wrap.enabled=true.
{{- else }}
{{- if include "leasehold.hasHooks" .chart -}}
THE APP IS WRAPPED, WITH HOOKS: it runs in every pod, and must start as a follower. Only
wrap.onGain and wrap.onLose tell it whether it leads.
{{- else -}}
THE APP IS WRAPPED: its command runs only in the pod that leads, and it needn't ask. The other pods
wait. They are Ready, although nothing listens in them.
{{- end }}
{{ if not $values.leaderLabel -}}
A Service reaches the followers too. If the app has one, set leaderLabel, and add that label to the
Service's selector or set service.enabled.
{{- else -}}
{{ if $values.service.enabled }}The Service {{ include "leasehold.serviceName" .chart }} reaches only the leader. {{ end -}}
A Service of the app's own reaches the followers too,
until you add {{ replace "=" ": " $values.leaderLabel }} to its selector.
{{- end }}
{{- end }}
{{- end }}
