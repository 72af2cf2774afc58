{{/* JSON patches, in CEL, that append one of the pod's pieces to a list that may not exist yet. */}}
{{- define "leasehold.appendPatches" -}}
{{- $onPodNetwork := include .piece .pod | fromYamlArray | include "leasehold.cel" }}
{{- $onHostNetwork := include .piece (merge (dict "hostNetwork" true) .pod) | fromYamlArray | include "leasehold.cel" }}
{{- $items := $onPodNetwork }}
{{- if ne $onPodNetwork $onHostNetwork }}
{{- $items = printf "(object.spec.?hostNetwork.orValue(false) ? %s : %s)" $onHostNetwork $onPodNetwork }}
{{- end -}}
(has({{ .list }}) ? [] : [JSONPatch{op: "add", path: {{ .path }}, value: []}]) +
{{ $items }}.map(item, JSONPatch{op: "add", path: {{ .path }} + "/-", value: item})
{{- with .more }} + ({{ . }}){{ end }}
{{- end }}

{{/* In CEL. A sidecar that is set up by its arguments is known only by its name. */}}
{{- define "leasehold.lacksSidecar" -}}
!object.spec.?initContainers.orValue([]).exists(c,
  c.?env.orValue([]).exists(e, e.name == "LEASEHOLD_LEASE") ?
  c.env.exists(e, e.name == "LEASEHOLD_LEASE" && e.?value.orValue("") == {{ include "leasehold.leaseName" . | toJson }}) :
  c.name == {{ include "leasehold.containerName" . | toJson }})
{{- end }}

{{- if .Values.inject.selector }}
{{- $apiVersion := "" }}
{{- range list "admissionregistration.k8s.io/v1beta1" "admissionregistration.k8s.io/v1" }}
{{- if $.Capabilities.APIVersions.Has (print . "/MutatingAdmissionPolicy") }}{{ $apiVersion = . }}{{ end }}
{{- end }}
{{- if not $apiVersion }}
{{- fail "inject.selector needs MutatingAdmissionPolicy, which this cluster doesn't serve. On Kubernetes 1.34, start the API server with --feature-gates=MutatingAdmissionPolicy=true and --runtime-config=admissionregistration.k8s.io/v1beta1=true; or remove inject.selector and use the snippet or the patch that the chart's notes then give. For helm template, add --api-versions admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy" }}
{{- end }}
{{- $name := include "leasehold.globalName" . }}
{{- $lease := include "leasehold.leaseName" . }}
{{- $container := include "leasehold.containerName" . }}
{{- $urlVariable := print (include "leasehold.variablePrefix" .) "_URL" }}
{{- $ridesOut := include "leasehold.peerPort" . }}
{{- $pod := dict "chart" . "replicas" .Values.replicas }}
{{- $wraps := include "leasehold.wraps" . }}
{{- $app := "object.spec.containers[variables.app]" }}
{{- $appPath := `"/spec/containers/" + string(variables.app)` }}
{{- /* The sidecar takes the exit of a container that was only guessed as proof of nothing. */}}
{{- $markGuess := "" }}
{{- if not .Values.appContainer }}
{{- $markGuess = print `variables.given >= 0 || size(object.spec.containers) == 1 ? [] : [JSONPatch{op: "add", path: ` $appPath ` + "/env/-", value: {"name": "LEASEHOLD_APP_GUESSED", "value": "true"}}]` }}
{{- end }}
apiVersion: {{ $apiVersion }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ quote $name }}
  labels: {{- include "leasehold.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  reinvocationPolicy: Never
  matchConstraints:
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ quote .Release.Namespace }}
    objectSelector:
      matchLabels: {{- toYaml .Values.inject.selector | nindent 8 }}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
  matchConditions:
    - name: lacks-this-election
      expression: >-
        {{- include "leasehold.lacksSidecar" . | nindent 8 }}
        {{- /* A pod with the sidecar alone is refused below, or it would pass for wrapped. */}}
        {{- if $wraps }} ||
        !object.spec.initContainers.exists(c, c.name == "{{ $container }}-copy")
        {{- end }}
  variables:
    {{- with .Values.appContainer }}
    - name: index
      expression: 'object.spec.containers.map(c, string(c.name)).indexOf({{ toJson . }})'
    # CEL can't raise an error of its own, but it reports "no such key: KEY".
    - name: app
      expression: '{"": variables.index}[variables.index < 0 ? "appContainer {{ . }} is not in this pod" : ""]'
    {{- else }}
    # Without a name, the app is the container that has the address already, else kubectl's default
    # one, else the first.
    - name: given
      expression: 'object.spec.containers.map(c, c.?env.orValue([]).exists(e, e.name == "{{ $urlVariable }}")).indexOf(true)'
    - name: preferred
      expression: 'object.spec.containers.map(c, string(c.name)).indexOf(string(object.metadata.?annotations[?"kubectl.kubernetes.io/default-container"].orValue("")))'
    - name: app
      expression: "variables.given >= 0 ? variables.given : variables.preferred >= 0 ? variables.preferred : 0"
    {{- end }}
    - name: others
      expression: object.spec.?initContainers.orValue([])
    - name: clashes
      expression: >-
        variables.others.filter(c, c.name == {{ toJson $container }}).map(c,
          "it already has a container " + string(c.name) + " for another Lease: set election") +
        variables.others.filter(c, c.?env.orValue([]).exists(e,
          e.name in ["LEASEHOLD_LISTEN", "LEASEHOLD_OPS_LISTEN"{{ if $ridesOut }}, "LEASEHOLD_PEER_LISTEN"{{ end }}] &&
          {{ include "leasehold.ports" . | fromYamlArray | toJson }}.exists(port, e.?value.orValue("").endsWith(port)))).map(c,
          "its container " + string(c.name) + " listens on the same port: set listen{{ if $ridesOut }}, peers.port{{ end }} or ops.port") +
        {{ $app }}.?volumeMounts.orValue([]).filter(m, m.mountPath == {{ include "leasehold.appDirectory" . | toJson }}).map(m,
          "its app already has {{ $urlVariable }} from " + string(m.name) + ": set urlVariable or appContainer")
    {{- if $wraps }}
    - name: lacksSidecar
      expression: >- {{- include "leasehold.lacksSidecar" . | nindent 8 }}
    {{- include "leasehold.wrapVariables" . | nindent 4 }}
    {{- end }}
  mutations:
    {{- if $wraps }}
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          variables.wrapRefusals.map(why, {"": JSONPatch{}}["the app can't be wrapped, since " + why])
    {{- end }}
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          variables.clashes.map(clash, {"": JSONPatch{}}["the Lease {{ $lease }} can't join this pod, since " + clash])
    {{- if $wraps }}{{ include "leasehold.wrapMutations" . | nindent 4 }}{{ end }}
    {{- range list
      (dict "piece" "leasehold.initContainers" "list" "object.spec.initContainers" "path" `"/spec/initContainers"`)
      (dict "piece" "leasehold.volumes" "list" "object.spec.volumes" "path" `"/spec/volumes"`)
      (dict "piece" "leasehold.appEnv" "list" (print $app ".env") "path" (print $appPath ` + "/env"`) "more" $markGuess)
      (dict "piece" "leasehold.appVolumeMounts" "list" (print $app ".volumeMounts") "path" (print $appPath ` + "/volumeMounts"`))
    }}
    - patchType: JSONPatch
      jsonPatch:
        expression: |- {{- include "leasehold.appendPatches" (set . "pod" $pod) | nindent 10 }}
    {{- end }}
    {{- with include "leasehold.fittingCpuLimit" . }}
    # Our containers are the last in the list.
    - patchType: JSONPatch
      jsonPatch:
        expression: |-
          object.spec.containers.all(c, c.?resources.?limits[?"cpu"].hasValue()) ?
          {{ empty $wraps | ternary "[1]" "[1, 2]" }}.map(back, JSONPatch{op: "replace", path: "/spec/initContainers/" + string(size(object.spec.initContainers) - back) + "/resources",
            value: {{ include "leasehold.resources" (list $.Values.resources .) | fromYaml | include "leasehold.cel" }}}) : []
    {{- end }}
---
apiVersion: {{ $apiVersion }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ quote $name }}
  labels: {{- include "leasehold.labels" . | nindent 4 }}
spec:
  policyName: {{ quote $name }}
{{- end }}
