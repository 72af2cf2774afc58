{{/* What makes the sidecar fit the pod and the cluster that it joins. */}}

{{/* Takes the resources and a CPU limit. With one, requests equal limits, as a Guaranteed pod needs. */}}
{{- define "leasehold.resources" -}}
{{- $resources := first . | deepCopy }}
{{- with last . }}
{{- $limits := merge (dict "cpu" (toString .)) ($resources.limits | default dict) }}
{{- $resources = dict "limits" $limits "requests" (merge (deepCopy $limits) ($resources.requests | default dict)) }}
{{- end }}
{{- toYaml $resources }}
{{- end }}

{{/*
The CPU limit for a pod whose containers all have one, unless the values give their own. Without it,
our containers would cost such a pod its class or break its quota.
*/}}
{{- define "leasehold.fittingCpuLimit" -}}
{{ if not (or .Values.cpuLimit (dig "limits" "cpu" "" .Values.resources)) }}100m{{ end }}
{{- end }}

{{/* OpenShift's older SCCs refuse any seccomp profile, and its newer ones add the default one. */}}
{{- define "leasehold.securityContext" -}}
{{- $context := .Values.securityContext }}
{{- $profile := $context.seccompProfile | default dict }}
{{- $isOpenShift := .Capabilities.APIVersions.Has "security.openshift.io/v1" }}
{{- if or (not $profile) (and $isOpenShift (eq (toString $profile.type) "RuntimeDefault")) }}
{{- $context = omit $context "seccompProfile" }}
{{- end }}
{{- toYaml $context }}
{{- end }}

{{/* The TCP ports that the sidecar listens on, as a YAML list. */}}
{{- define "leasehold.ports" -}}
{{- $ports := list (regexFind ":[0-9]+$" .Values.listen) }}
{{- if include "leasehold.opsEnabled" . }}{{ $ports = printf ":%d" (int .Values.ops.port) | append $ports }}{{ end }}
{{- with include "leasehold.peerPort" . }}{{ $ports = print ":" . | append $ports }}{{ end }}
{{- compact $ports | toYaml }}
{{- end }}

{{/* Takes the scopes of two elections in one pod. Renders nothing. */}}
{{- define "leasehold.refuseClash" -}}
{{- $ours := first . }}
{{- $theirs := last . }}
{{- $both := printf "%s and %s share a pod and both" $ours.Chart.Name $theirs.Chart.Name }}
{{- if eq (include "leasehold.containerName" $ours) (include "leasehold.containerName" $theirs) }}
{{- fail (printf "%s name their container %s: set the value election to a different name in each" $both (include "leasehold.containerName" $ours)) }}
{{- end }}
{{- if eq (include "leasehold.lease" $ours) (include "leasehold.lease" $theirs) }}
{{- fail (printf "%s use the Lease %s: give each its own lease.name" $both (include "leasehold.lease" $ours)) }}
{{- end }}
{{- if eq (include "leasehold.fullname" $ours) (include "leasehold.fullname" $theirs) }}
{{- fail (printf "%s name their objects %s: choose an alias that isn't part of the release's name" $both (include "leasehold.fullname" $ours)) }}
{{- end }}
{{- if ne (include "leasehold.accountName" $ours) (include "leasehold.accountName" $theirs) }}
{{- fail (printf "%s need the pod's one service account: give them the same serviceAccount.name" $both) }}
{{- end }}
{{- range include "leasehold.ports" $ours | fromYamlArray }}
{{- if has . (include "leasehold.ports" $theirs | fromYamlArray) }}
{{- fail (printf "%s listen on %s: give each its own listen, ops.port and peers.port" $both .) }}
{{- end }}
{{- end }}
{{- end }}
