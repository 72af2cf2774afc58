{{/*
Wrapping: the app's command runs under `leasehold exec`, and its probes go through `leasehold probe`.
This file holds the rules. _spec.tpl applies them to a pod that Helm can see, and _wrap_cel.tpl to
one that only the API server sees. `helm upgrade --reuse-values` may bring no `wrap`, or part of it.
*/}}

{{- define "leasehold.wraps" -}}
{{ if (.Values.wrap).enabled }}true{{ end }}
{{- end }}

{{/* With a hook, the app runs in every pod, and so keeps its own probes. */}}
{{- define "leasehold.hasHooks" -}}
{{ if or (.Values.wrap).onGain (.Values.wrap).onLose }}true{{ end }}
{{- end }}

{{- define "leasehold.binDirectory" }}/.leasehold/bin{{ end }}
{{- define "leasehold.execDirectory" }}/.leasehold/state{{ end }}

{{/* Takes the chart's scope, and gives JSON. */}}
{{- define "leasehold.wrapRules" -}}
{{- $wrap := .Values.wrap }}
{{- $binary := print (include "leasehold.binDirectory" .) "/leasehold" }}
{{- $state := print "--state-dir=" (include "leasehold.execDirectory" .) }}
{{- $exec := list $binary "exec" $state }}
{{- with $wrap.onGain }}{{ $exec = print "--on-gain=" . | append $exec }}{{ end }}
{{- with $wrap.onLose }}{{ $exec = print "--on-lose=" . | append $exec }}{{ end }}
{{- /* The sidecar knows a wrapped app by these first three words. */}}
{{- $kinds := include "leasehold.hasHooks" . | empty | ternary (list "startup" "liveness" "readiness") list }}
{{- $probes := dict }}
{{- range $kinds }}{{ $_ := list $binary "probe" . $state | set $probes . }}{{ end }}
{{- /* The kubelet expands $(NAME) in a container's words, but never in an image's. */}}
{{- $image := dict }}
{{- range $key := list "command" "args" }}
{{- $words := list }}
{{- range get $wrap $key | default list }}{{ $words = replace "$" "$$" . | append $words }}{{ end }}
{{- $_ := set $image $key $words }}
{{- end }}
{{- toJson (dict
  "exec" $exec
  "probes" $probes
  "image" $image
  "knowsImage" (kindIs "slice" $wrap.command)
  "stopSignal" ($wrap.stopSignal | default "" | toString)
  "kinds" $kinds
  "handlers" (list "exec" "httpGet" "tcpSocket" "grpc")
  "wrapped" "(^|[ /])leasehold exec( |$)"
) }}
{{- end }}

{{/*
A probe's single-valued fields, with Kubernetes' defaults. A default is left out of the words, so
that a probe gives the same words before and after the API server has filled it in.
*/}}
{{- define "leasehold.probeFields" -}}
httpGet.path: /
httpGet.port: ""
httpGet.host: ""
httpGet.scheme: HTTP
tcpSocket.port: ""
tcpSocket.host: ""
grpc.port: ""
grpc.service: ""
initialDelaySeconds: "0"
periodSeconds: "10"
timeoutSeconds: "1"
failureThreshold: "3"
successThreshold: "1"
{{- end }}

{{/*
Seconds that the kubelet allows beyond the checks' own timeouts, which `leasehold probe` enforces.
Starting a process in a busy container can take longer than a whole HTTP probe was given.
*/}}
{{- define "leasehold.probeSlack" }}5{{ end }}

{{/* Why an app can't be wrapped. Each follows "the app can't be wrapped, since". */}}
{{- define "leasehold.wrapRefusals" -}}
guess: "the pod has several containers: name the app's in appContainer"
command: >-
  its command is only in its image: set wrap.command to the image's Entrypoint, or to [] if it has
  none, and wrap.args to its Cmd. `crane config IMAGE` or `docker inspect IMAGE` shows both
twice: "it runs under leasehold exec already: turn wrap.enabled off, or give its plain command"
port: "a probe names a port that the container doesn't declare: "
{{- end }}

{{/* The init container that brings the binary. It takes what the pod's pieces take. */}}
{{- define "leasehold.copyContainer" -}}
{{- $name := include "leasehold.containerName" .chart -}}
- name: {{ $name }}-copy
  args: [copy, {{ include "leasehold.binDirectory" . }}/leasehold]
  {{- include "leasehold.containerBasics" . | nindent 2 }}
  volumeMounts:
    - name: {{ $name }}-bin
      mountPath: {{ include "leasehold.binDirectory" . }}
{{- end }}
