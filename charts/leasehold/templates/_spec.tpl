{{/*
A whole pod with leasehold in it. `leasehold.podSpec` takes what the pieces in _pod.tpl take, and:
  spec   the pod's spec without leasehold, as a dict
*/}}

{{- define "leasehold.podSpec" -}}
{{- $spec := deepCopy .spec }}
{{- $added := include "leasehold.additions" . | fromJson }}
{{- $_ := set $spec "serviceAccountName" $added.serviceAccountName }}
{{- range list "initContainers" "volumes" }}
{{- $_ := concat (get $spec . | default list) (get $added .) | set $spec . }}
{{- end }}
{{- range $app := $spec.containers }}
{{- if eq $app.name $added.app.name }}
{{- range $key, $value := $added.app }}
{{- if has $key (list "env" "volumeMounts") }}
{{- $value = concat (get $app $key | default list) $value }}
{{- else if hasSuffix "Probe" $key }}
{{- $probe := get $app $key | default dict }}
{{- range $field, $new := $value }}
{{- if $new }}{{ $_ := set $probe $field $new }}{{ else }}{{ $_ := unset $probe $field }}{{ end }}
{{- end }}
{{- $value = $probe }}
{{- end }}
{{- $_ := set $app $key $value }}
{{- end }}
{{- end }}
{{- end }}
{{- toYaml $spec }}
{{- end }}

{{/* What the pod gains, as JSON. `app` is a strategic merge patch for the app's container. */}}
{{- define "leasehold.additions" -}}
{{- $values := .chart.Values }}
{{- $spec := .spec | default dict }}
{{- if not $spec.containers }}
{{- fail (printf "leasehold.podSpec needs \"spec\", a pod's spec with containers. %s" ($spec.Error | default "")) }}
{{- end }}
{{- $sidecar := include "leasehold.containerName" .chart }}
{{- range $spec.initContainers }}
{{- if eq .name $sidecar }}
{{- fail (printf "the pod has a container %s already: start from its manifest without leasehold, or set election to add a second one" $sidecar) }}
{{- end }}
{{- end }}
{{- $account := include "leasehold.accountName" .chart }}
{{- if ne ($spec.serviceAccountName | default $account) $account }}
{{- fail (printf "the pod runs as the service account %s, but the sidecar's rights go to %s: set serviceAccount.name to %[1]s" $spec.serviceAccountName $account) }}
{{- end }}

{{- if and (not $values.appContainer) (gt (len $spec.containers) 1) }}
{{- fail (include "leasehold.wrapRefusals" . | fromYaml).guess }}
{{- end }}
{{- $app := dict }}
{{- $pod := merge (dict "hostNetwork" $spec.hostNetwork "cpuLimit" (include "leasehold.fittingCpuLimit" .chart)) (omit . "spec") }}
{{- range $spec.containers }}
{{- if eq .name ($values.appContainer | default .name) }}{{ $app = . }}{{ end }}
{{- if not ((.resources).limits).cpu }}{{ $_ := unset $pod "cpuLimit" }}{{ end }}
{{- end }}
{{- if not $app }}{{ fail (printf "appContainer %s is not in this pod" $values.appContainer) }}{{ end }}

{{- $changes := dict }}
{{- if include "leasehold.wraps" .chart }}
{{- $changes = include "leasehold.wrappedFields" (dict "chart" .chart "spec" $spec "app" $app) | fromJson }}
{{- end }}
{{- $_ := set $changes "name" $app.name }}
{{- $_ = include "leasehold.appEnv" $pod | fromYamlArray | set $changes "env" }}
{{- $_ = include "leasehold.appVolumeMounts" $pod | fromYamlArray | set $changes "volumeMounts" }}
{{- toJson (dict
  "serviceAccountName" $account
  "initContainers" (include "leasehold.initContainers" $pod | fromYamlArray)
  "volumes" (include "leasehold.volumes" $pod | fromYamlArray)
  "app" $changes
) }}
{{- end }}

{{/* Takes chart, spec and app. Gives the fields of the app's container that change, as JSON. */}}
{{- define "leasehold.wrappedFields" -}}
{{- $app := .app }}
{{- $rules := include "leasehold.wrapRules" .chart | fromJson }}
{{- $fields := dict }}

{{- /* As in Kubernetes, a container's command replaces both of the image's lists, and its args one. */}}
{{- $command := $app.command | default $rules.image.command }}
{{- if and $rules.image.args (not (or $app.command $app.args)) }}{{ $_ := set $fields "args" $rules.image.args }}{{ end }}
{{- $line := concat $command ($fields.args | default $app.args | default list) | join " " }}
{{- if not (or $app.command (and $rules.knowsImage $line)) }}{{ include "leasehold.refuseWrap" (list "command" "") }}{{ end }}
{{- if regexMatch $rules.wrapped $line }}{{ include "leasehold.refuseWrap" (list "twice" "") }}{{ end }}
{{- $grace := kindIs "invalid" .spec.terminationGracePeriodSeconds | ternary 30 .spec.terminationGracePeriodSeconds }}
{{- $exec := printf "--stop-timeout=%ds" (max 1 $grace) | append $rules.exec }}
{{- with ($app.lifecycle).stopSignal | default $rules.stopSignal }}{{ $exec = print "--stop-signal=" . | append $exec }}{{ end }}
{{- $_ := concat $exec (list "--") $command | set $fields "command" }}

{{- /* The kubelet runs the startup probe only once, so the other two take over its work. */}}
{{- range $kind := $rules.kinds }}
{{- $words := list }}
{{- $timeout := include "leasehold.probeSlack" . }}
{{- range $part := list $kind "startup" | uniq }}
{{- with get $app (print $part "Probe") }}
{{- $words = include "leasehold.probeWords" (dict "kind" $part "probe" . "ports" $app.ports) | fromJsonArray | concat $words }}
{{- $timeout = add $timeout (.timeoutSeconds | default 1) }}
{{- end }}
{{- end }}
{{- if $words }}
{{- $probe := dict "timeoutSeconds" $timeout }}
{{- range $handler := $rules.handlers }}
{{- if hasKey (get $app (print $kind "Probe") | default dict) $handler }}{{ $_ := set $probe $handler nil }}{{ end }}
{{- end }}
{{- $_ := set $probe "exec" (dict "command" (concat (get $rules.probes $kind) $words)) }}
{{- $_ = set $fields (print $kind "Probe") $probe }}
{{- end }}
{{- end }}
{{- toJson $fields }}
{{- end }}

{{/* Takes kind, probe and ports. Gives the probe as words for `leasehold probe`, in JSON. */}}
{{- define "leasehold.probeWords" -}}
{{- $texts := list }}
{{- range $path, $default := include "leasehold.probeFields" . | fromYaml }}
{{- $value := $.probe }}
{{- range splitList "." $path }}{{ $value = get ($value | default dict) . }}{{ end }}
{{- if and $value (hasSuffix ".port" $path) (kindIs "string" $value) }}
{{- $name := $value }}
{{- range $.ports }}{{ if eq (.name | default "") $name }}{{ $value = .containerPort }}{{ end }}{{ end }}
{{- if kindIs "string" $value }}{{ include "leasehold.refuseWrap" (list "port" $name) }}{{ end }}
{{- end }}
{{- $text := kindIs "string" $value | ternary $value (int64 $value | toString) }}
{{- if and $value (ne $text $default) }}{{ $texts = print $path "=" $text | append $texts }}{{ end }}
{{- end }}
{{- range (.probe.httpGet).httpHeaders }}
{{- $texts = print "httpGet.httpHeaders=" .name ": " (.value | default "") | append $texts }}
{{- end }}
{{- /* The kubelet expands $(NAME) in an exec probe's command, and in no other field. */}}
{{- $words := list }}
{{- range $texts }}{{ $words = print "--" $.kind "=" (replace "$" "$$" .) | append $words }}{{ end }}
{{- range (.probe.exec).command }}{{ $words = print "--" $.kind "=exec.command=" . | append $words }}{{ end }}
{{- toJson $words }}
{{- end }}

{{/* Takes the name of a refusal, and what to add to it. */}}
{{- define "leasehold.refuseWrap" -}}
{{ fail (print "the app can't be wrapped, since " (get (include "leasehold.wrapRefusals" . | fromYaml) (first .)) (last .)) }}
{{- end }}
