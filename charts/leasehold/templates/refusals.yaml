{{- /* Combinations that the schema can't refuse in plain words. Renders nothing. */}}
{{- $values := .Values }}

{{- $duration := include "leasehold.milliseconds" $values.lease.duration | int64 }}
{{- $deadline := include "leasehold.milliseconds" $values.lease.renewDeadline | int64 }}
{{- $retry := include "leasehold.milliseconds" $values.lease.retryPeriod | int64 }}
{{- if mod $duration 1000 }}
{{- fail "lease.duration must be whole seconds, because the Lease stores nothing finer" }}
{{- end }}
{{- if lt $duration (add $deadline 1000) }}
{{- fail "lease.duration must be at least 1s above lease.renewDeadline, or two pods could lead" }}
{{- end }}
{{- if le (mul $deadline 10) (mul $retry 12) }}
{{- fail "lease.renewDeadline must be above 1.2 times lease.retryPeriod, or a term ends between renewals" }}
{{- end }}
{{- if and $values.drainTimeout (lt (include "leasehold.milliseconds" $values.drainTimeout | int64) $deadline) }}
{{- fail "drainTimeout must be at least lease.renewDeadline, or a grant could outlive the release" }}
{{- end }}

{{- if and (eq $values.haMode "disabled") (or $values.admissionFence.enabled $values.leaderLabel $values.witness.secretName) }}
{{- fail "haMode: disabled holds no Lease, so it can't go with admissionFence, leaderLabel or witness" }}
{{- end }}
{{- if and (eq (toString $values.auth.enabled) "false") (include "leasehold.listensBeyondLoopback" .) }}
{{- fail "a listen address beyond loopback needs the secret: remove auth.enabled: false" }}
{{- end }}
{{- if and (include "leasehold.opsEnabled" .) (hasSuffix (printf ":%d" (int $values.ops.port)) $values.listen) }}
{{- fail "ops.port must differ from the port in listen" }}
{{- end }}
{{- if and (not $values.watchPod) (or $values.leaderLabel $values.appContainer) }}
{{- fail "leaderLabel and appContainer need watchPod: true" }}
{{- end }}

{{- if and $values.demo.enabled (ne (include "leasehold.variablePrefix" .) "LEASEHOLD") }}
{{- fail "demo.enabled can't go with urlVariable: the demo's app reads LEASEHOLD_URL" }}
{{- end }}

{{- if $values.inject.selector }}
{{- if $values.demo.enabled }}
{{- fail "choose one of demo.enabled and inject.selector: the demo would compete with your app" }}
{{- end }}
{{- if not $values.serviceAccount.name }}
{{- fail "inject.selector needs serviceAccount.name: the account that the selected pods run as" }}
{{- end }}
{{- end }}

{{- if $values.witness.secretName }}
{{- if not $values.lease.namespace }}
{{- fail "witness.secretName needs lease.namespace: the Lease's namespace in the witness cluster" }}
{{- end }}
{{- if not $values.witness.clusterName }}
{{- fail "witness.secretName needs witness.clusterName, because pod names repeat across clusters" }}
{{- end }}
{{- if $values.admissionFence.enabled }}
{{- fail "admissionFence can't go with witness.secretName: a policy reads only its own cluster's Lease" }}
{{- end }}
{{- if $values.flowSchema.enabled }}
{{- fail "flowSchema can't go with witness.secretName: enable it in the witness cluster" }}
{{- end }}
{{- else if or $values.witness.clusterName $values.witness.context }}
{{- fail "witness.clusterName and witness.context need witness.secretName, or the Lease stays in this cluster" }}
{{- end }}

{{- if $values.admissionFence.enabled }}
{{- if not $values.admissionFence.rules }}
{{- fail "admissionFence.enabled needs admissionFence.rules: the writes to fence" }}
{{- end }}
{{- if not $values.serviceAccount.name }}
{{- fail "admissionFence.enabled needs serviceAccount.name: the account whose writes are fenced" }}
{{- end }}
{{- if ne $values.identity "$(POD_NAME)" }}
{{- fail "admissionFence.enabled needs identity: $(POD_NAME), because a token names only its pod" }}
{{- end }}
{{- end }}

{{- if and $values.service.enabled (not (and $values.leaderLabel $values.service.ports)) }}
{{- fail "service.enabled needs leaderLabel and service.ports" }}
{{- end }}
{{- $podSelector := include "leasehold.podSelector" . | fromYaml }}
{{- if hasKey $podSelector (include "leasehold.leaderLabelKey" .) }}
{{- fail "leaderLabel needs a key of its own: followers lose it, so it can't also select the app's pods" }}
{{- end }}
{{- if and $values.podMonitor.enabled (not $podSelector) }}
{{- fail "podMonitor.enabled needs podSelector: the labels of the app's pods" }}
{{- end }}
