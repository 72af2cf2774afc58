{{/*
The pieces that put the sidecar in a pod. Each takes a dict:
  chart        this chart's scope; in a parent chart, .Subcharts.leasehold
  replicas     how many pods run the app; needed only with haMode: disabled
  hostNetwork  optional; true if the pod uses the node's network
  beside       optional; the scopes of the pod's other elections, to refuse a clash with them
All but serviceAccountName give YAML list items, so that a pod can list its own beside them.
*/}}

{{- define "leasehold.serviceAccountName" -}}
{{ include "leasehold.accountName" .chart | quote }}
{{- end }}

{{- define "leasehold.container" -}}
{{- if include "leasehold.wraps" .chart }}
{{- fail "wrap.enabled needs the template leasehold.podSpec: leasehold.container can't change the app's command, so the app would run in every pod" }}
{{- end }}
{{- include "leasehold.sidecar" . }}
{{- end }}

{{- define "leasehold.initContainers" -}}
{{ if include "leasehold.wraps" .chart }}{{ include "leasehold.copyContainer" . }}{{ end }}
{{ include "leasehold.sidecar" . }}
{{- end }}

{{/* What our containers share, so that each fits wherever the other does. It may also take cpuLimit. */}}
{{- define "leasehold.containerBasics" -}}
{{- $values := .chart.Values -}}
image: {{ include "leasehold.image" .chart }}
imagePullPolicy: {{ $values.image.pullPolicy }}
resources: {{- include "leasehold.resources" (list $values.resources ($values.cpuLimit | default .cpuLimit)) | nindent 2 }}
securityContext: {{- include "leasehold.securityContext" .chart | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{- define "leasehold.sidecar" -}}
{{- $values := .chart.Values }}
{{- if and (eq $values.haMode "disabled") (ne (toString .replicas) "1") }}
{{- fail "haMode: disabled makes every pod a leader, so it needs replicas: 1" }}
{{- end }}
{{- range .beside }}{{ include "leasehold.refuseClash" (list $.chart .) }}{{ end }}
{{- $name := include "leasehold.containerName" .chart -}}
- name: {{ $name }}
  args: [run]
  {{- include "leasehold.containerBasics" . | nindent 2 }}
  restartPolicy: Always
  env:
    {{- include "leasehold.settings" .chart | nindent 4 }}
    {{- include "leasehold.address" (merge (dict "prefix" "LEASEHOLD" "directory" "/run/leasehold") .) | nindent 4 }}
    {{- with $values.extraEnv }}{{ toYaml . | nindent 4 }}{{ end }}
  {{- if or (include "leasehold.opsEnabled" .chart) (include "leasehold.peerPort" .chart) }}
  ports:
    {{- if include "leasehold.opsEnabled" .chart }}
    - name: {{ include "leasehold.opsPortName" .chart }}
      containerPort: {{ $values.ops.port }}
    {{- end }}
    {{- /* On the node's network, this also tells the scheduler that two such pods can't share a node. */}}
    {{- with include "leasehold.peerPort" .chart }}
    - name: {{ include "leasehold.portName" (list $.chart "peer") }}
      containerPort: {{ . }}
    {{- end }}
  {{- end }}
  {{- /*
  The hook holds the app back until the sidecar answers. A startup probe would too, but some kubelets
  then never start or restart the app (kubernetes/kubernetes#132826 and #137146). A liveness probe
  could kill the sidecar while the app still runs.
  */}}
  lifecycle:
    postStart:
      exec:
        command: [leasehold, status, --wait, 1m]
  volumeMounts:
    - name: {{ $name }}-shared
      mountPath: /run/leasehold
    - name: {{ $name }}-account
      mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      readOnly: true
    {{- if $values.keepState }}
    - name: {{ $name }}-state
      mountPath: /var/lib/leasehold
    {{- end }}
    {{- if $values.witness.secretName }}
    - name: {{ $name }}-witness
      mountPath: /etc/leasehold/witness
      readOnly: true
    {{- end }}
    {{- with $values.extraVolumeMounts }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end }}

{{- define "leasehold.volumes" -}}
{{- $name := include "leasehold.containerName" .chart }}
{{- $values := .chart.Values -}}
- name: {{ $name }}-shared
  emptyDir: {medium: Memory, sizeLimit: 1Mi}
{{- /* The sidecar's own token, so that a pod may turn automountServiceAccountToken off. */}}
- name: {{ $name }}-account
  projected:
    sources:
      {{- /* The API server extends just this lifetime, and a terminating pod's token isn't rotated. */}}
      - serviceAccountToken: {path: token, expirationSeconds: 3607}
      - configMap:
          name: kube-root-ca.crt
          items: [{key: ca.crt, path: ca.crt}]
      - downwardAPI:
          items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]
{{- if $values.keepState }}
- name: {{ $name }}-state
  emptyDir: {medium: Memory, sizeLimit: 1Mi}
{{- end }}
{{- if include "leasehold.wraps" .chart }}
- name: {{ $name }}-bin
  emptyDir: {sizeLimit: 64Mi}
- name: {{ $name }}-exec
  emptyDir: {medium: Memory, sizeLimit: 1Mi}
{{- end }}
{{- with $values.witness.secretName }}
- name: {{ $name }}-witness
  secret:
    secretName: {{ quote . }}
{{- end }}
{{- with $values.extraVolumes }}{{ toYaml . | nindent 0 }}{{ end }}
{{- end }}

{{- define "leasehold.appEnv" -}}
{{ include "leasehold.address" (merge (dict "prefix" (include "leasehold.variablePrefix" .chart) "directory" (include "leasehold.appDirectory" .chart)) .) }}
{{- /* The address that the kubelet would have probed. */}}
{{- if include "leasehold.wraps" .chart }}
- name: LEASEHOLD_POD_IP
  valueFrom: {fieldRef: {fieldPath: status.podIP}}
{{- end }}
{{- end }}

{{/* The variables that lead to the sidecar, for a container with the shared volume at `directory`. */}}
{{- define "leasehold.address" -}}
{{- $values := .chart.Values }}
{{- $url := $values.listen | replace "/run/leasehold" .directory }}
{{- if not (hasPrefix "unix:" $url) }}
{{- $url = regexReplaceAll `^(localhost|0\.0\.0\.0)?:` $url "127.0.0.1:" | replace "[::]" "[::1]" | print "http://" }}
{{- end }}
{{- $auth := $values.auth.enabled }}
{{- if not (kindIs "bool" $auth) }}
{{- $auth = or .hostNetwork $values.hostNetwork (include "leasehold.listensBeyondLoopback" .chart) }}
{{- end -}}
- name: {{ .prefix }}_URL
  value: {{ quote $url }}
{{- if $auth }}
- name: {{ .prefix }}_AUTH_FILE
  value: {{ .directory }}/secret
{{- end }}
{{- end }}

{{- define "leasehold.appVolumeMounts" -}}
{{- $name := include "leasehold.containerName" .chart -}}
- name: {{ $name }}-shared
  mountPath: {{ include "leasehold.appDirectory" .chart }}
  readOnly: true
{{- if include "leasehold.wraps" .chart }}
- name: {{ $name }}-bin
  mountPath: {{ include "leasehold.binDirectory" . }}
  readOnly: true
- name: {{ $name }}-exec
  mountPath: {{ include "leasehold.execDirectory" . }}
{{- end }}
{{- end }}
