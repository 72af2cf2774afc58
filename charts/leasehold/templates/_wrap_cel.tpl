{{/*
What `leasehold.wrappedFields` does, in CEL for the injection policy. Each template takes the
chart's scope, and relies on the policy's variable `app`, the index of the app's container.
*/}}

{{- define "leasehold.wrapVariables" -}}
{{- $rules := include "leasehold.wrapRules" . | fromJson }}
{{- $refusals := include "leasehold.wrapRefusals" . | fromYaml -}}
- name: container
  expression: object.spec.containers[variables.app]
- name: command
  expression: |-
    variables.container.?command.orValue({{ toJson $rules.image.command }})
- name: imageArgs
  expression: |-
    has(variables.container.command) || has(variables.container.args) ? [] : {{ toJson $rules.image.args }}
- name: line
  expression: |-
    (variables.command + variables.container.?args.orValue(variables.imageArgs)).map(word, string(word)).join(" ")
{{- range $kind := $rules.kinds }}
{{- $probe := printf "variables.container.?%sProbe" $kind }}
- name: {{ $kind }}
  expression: |-
    (
    {{- range $path, $default := include "leasehold.probeFields" . | fromYaml }}
      [string({{ $probe }}.?{{ replace "." ".?" $path }}.orValue({{ toJson $default }}))].filter(text, text != {{ toJson $default }}).map(text, "{{ $path }}=" +
      {{- if hasSuffix ".port" $path }}
        (variables.container.?ports.orValue([]).filter(port, has(port.name) && port.name == text).map(port, string(port.containerPort)) + [text])[0]) +
      {{- else }} text) +
      {{- end }}
    {{- end }}
      {{ $probe }}.?httpGet.?httpHeaders.orValue([]).map(header, "httpGet.httpHeaders=" + string(header.name) + ": " + string(header.?value.orValue("")))
    ).map(text, "--{{ $kind }}=" + text.replace("$", "$$")) +
    {{ $probe }}.?exec.?command.orValue([]).map(word, "--{{ $kind }}=exec.command=" + string(word))
{{- end }}
- name: wrapRefusals
  expression: |-
    {{- if not .Values.appContainer }}
    (size(object.spec.containers) > 1 ? [{{ toJson $refusals.guess }}] : []) +
    {{- end }}
    (has(variables.container.command){{ if $rules.knowsImage }} || variables.line != ""{{ end }} ? [] : [{{ toJson $refusals.command }}]) +
    (variables.line.matches({{ toJson $rules.wrapped }}) ? [{{ toJson $refusals.twice }}] : []) +
    {{- range $rules.kinds }}
    variables.{{ . }}.filter(word, word.matches("^--[a-z]+=[a-zA-Z]+[.]port=.*[a-z]")).map(word, {{ toJson $refusals.port }} + word.split("=")[2]) +
    {{- end }}
    (variables.lacksSidecar ? [] : ["the pod has the sidecar already: take it out of the pod's manifest"])
{{- end }}

{{- define "leasehold.wrapMutations" -}}
{{- $rules := include "leasehold.wrapRules" . | fromJson }}
{{- $app := `"/spec/containers/" + string(variables.app)` -}}
- patchType: JSONPatch
  jsonPatch:
    expression: |-
      [JSONPatch{op: "add", path: {{ $app }} + "/command", value:
        {{ toJson $rules.exec }} +
        ["--stop-timeout=" + string([1, int(object.spec.?terminationGracePeriodSeconds.orValue(30))].max()) + "s"] +
        [string(variables.container.?lifecycle.?stopSignal.orValue({{ toJson $rules.stopSignal }}))].filter(name, name != "").map(name, "--stop-signal=" + name) +
        ["--"] + variables.command.map(word, string(word))}] +
      {{- range $kind := $rules.kinds }}
      {{- $path := printf `%s + "/%sProbe` $app $kind }}
      {{- $parts := list $kind "startup" | uniq }}
      (size(variables.{{ $kind }} + variables.startup) == 0 ? [] :
        (has(variables.container.{{ $kind }}Probe) ?
          {{ toJson $rules.handlers }}.filter(handler, handler in variables.container.{{ $kind }}Probe).map(handler, JSONPatch{op: "remove", path: {{ $path }}/" + handler}) :
          [JSONPatch{op: "add", path: {{ $path }}", value: {}}]) +
        [JSONPatch{op: "add", path: {{ $path }}/exec", value: {"command": {{ get $rules.probes $kind | toJson }}{{ range $parts }} + variables.{{ . }}{{ end }}}},
         JSONPatch{op: "add", path: {{ $path }}/timeoutSeconds", value: {{ include "leasehold.probeSlack" . }}{{ range $parts }} + int(variables.container.?{{ . }}Probe.?timeoutSeconds.orValue(0)){{ end }}}]) +
      {{- end }}
      (size(variables.imageArgs) == 0 ? [] : [JSONPatch{op: "add", path: {{ $app }} + "/args", value: variables.imageArgs}])
{{- end }}
