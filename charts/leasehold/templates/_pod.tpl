{{/*
The pieces that put the sidecar in a pod. Each takes a dict:
  chart        this chart's scope; in a parent chart, .Subcharts.leasehold
  replicas     how many pods run the app; needed only with haMode: disabled
  hostNetwork  optional; true if the pod uses the node's network
All but serviceAccountName give YAML list items, so that a pod can list its own beside them.
*/}}

{{- define "leasehold.serviceAccountName" -}}
{{ include "leasehold.accountName" .chart | quote }}
{{- end }}

{{- define "leasehold.container" -}}
{{- $values := .chart.Values }}
{{- if and (eq $values.haMode "disabled") (ne (toString .replicas) "1") }}
{{- fail "haMode: disabled makes every pod a leader, so it needs replicas: 1" }}
{{- end -}}
- name: leasehold
  image: {{ include "leasehold.image" .chart }}
  imagePullPolicy: {{ $values.image.pullPolicy }}
  args: [run]
  restartPolicy: Always
  env:
    {{- include "leasehold.settings" .chart | nindent 4 }}
    {{- include "leasehold.appEnv" . | nindent 4 }}
    {{- with $values.extraEnv }}{{ toYaml . | nindent 4 }}{{ end }}
  {{- if include "leasehold.opsEnabled" .chart }}
  ports:
    - name: leasehold-ops
      containerPort: {{ $values.ops.port }}
  {{- end }}
  {{- /* No liveness probe: its SIGTERM could pass for proof that the app has exited. */}}
  startupProbe:
    exec:
      command: [leasehold, status]
    periodSeconds: 1
    timeoutSeconds: 5
    failureThreshold: 60
  resources: {{- toYaml $values.resources | nindent 4 }}
  securityContext: {{- toYaml $values.securityContext | nindent 4 }}
  terminationMessagePolicy: FallbackToLogsOnError
  volumeMounts:
    - name: leasehold-shared
      mountPath: /run/leasehold
    - name: leasehold-account
      mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      readOnly: true
    {{- if $values.keepState }}
    - name: leasehold-state
      mountPath: /var/lib/leasehold
    {{- end }}
    {{- if $values.witness.secretName }}
    - name: leasehold-witness
      mountPath: /etc/leasehold/witness
      readOnly: true
    {{- end }}
    {{- with $values.extraVolumeMounts }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end }}

{{- define "leasehold.volumes" -}}
{{- $values := .chart.Values -}}
- name: leasehold-shared
  emptyDir: {medium: Memory, sizeLimit: 1Mi}
{{- /* The sidecar's own token, so that a pod may turn automountServiceAccountToken off. */}}
- name: leasehold-account
  projected:
    sources:
      - serviceAccountToken: {path: token, expirationSeconds: 3600}
      - configMap:
          name: kube-root-ca.crt
          items: [{key: ca.crt, path: ca.crt}]
      - downwardAPI:
          items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]
{{- if $values.keepState }}
- name: leasehold-state
  emptyDir: {medium: Memory, sizeLimit: 1Mi}
{{- end }}
{{- with $values.witness.secretName }}
- name: leasehold-witness
  secret:
    secretName: {{ quote . }}
{{- end }}
{{- with $values.extraVolumes }}{{ toYaml . | nindent 0 }}{{ end }}
{{- end }}

{{- define "leasehold.appEnv" -}}
{{- $values := .chart.Values }}
{{- $url := $values.listen }}
{{- if not (hasPrefix "unix:" $url) }}
{{- $url = regexReplaceAll `^(0\.0\.0\.0)?:` $url "127.0.0.1:" | replace "[::]" "[::1]" | print "http://" }}
{{- end }}
{{- $auth := $values.auth.enabled }}
{{- if not (kindIs "bool" $auth) }}
{{- $auth = or .hostNetwork $values.hostNetwork (include "leasehold.listensBeyondLoopback" .chart) }}
{{- end -}}
- name: LEASEHOLD_URL
  value: {{ quote $url }}
{{- if $auth }}
- name: LEASEHOLD_AUTH_FILE
  value: /run/leasehold/secret
{{- end }}
{{- end }}

{{- define "leasehold.appVolumeMounts" -}}
- name: leasehold-shared
  mountPath: /run/leasehold
  readOnly: true
{{- end }}
