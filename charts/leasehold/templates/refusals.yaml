{{- /* Combinations that the schema can't refuse in plain words. Renders nothing. */}}
{{- $values := .Values }}

{{- $duration := include "leasehold.milliseconds" $values.lease.duration | int64 }}
{{- $deadline := include "leasehold.milliseconds" $values.lease.renewDeadline | int64 }}
{{- $retry := include "leasehold.milliseconds" $values.lease.retryPeriod | int64 }}
{{- if mod $duration 1000 }}
{{- fail "lease.duration must be whole seconds, because a Lease can't store a fraction of a second" }}
{{- end }}
{{- if lt $duration (add $deadline 1000) }}
{{- fail "lease.duration must be at least 1s above lease.renewDeadline, or another pod could take the Lease while this one still leads" }}
{{- end }}
{{- if le (mul $deadline 10) (mul $retry 12) }}
{{- fail "lease.renewDeadline must be above 1.2 times lease.retryPeriod, or a pod would stop leading between two renewals" }}
{{- end }}
{{- if and $values.drainTimeout (lt (include "leasehold.milliseconds" $values.drainTimeout | int64) $deadline) }}
{{- fail "drainTimeout must be at least lease.renewDeadline, or the Lease could be released while the app still believes that it leads" }}
{{- end }}

{{- if and (eq $values.haMode "disabled") (or $values.admissionFence.enabled $values.leaderLabel $values.witness.secretName) }}
{{- fail "haMode: disabled holds no Lease, so it can't be combined with admissionFence.enabled, leaderLabel or witness.secretName" }}
{{- end }}
{{- if and (eq (toString $values.auth.enabled) "false") (include "leasehold.listensBeyondLoopback" .) }}
{{- fail "this listen address is reachable from the network, so it needs the secret: leave auth.enabled unset, or listen on 127.0.0.1" }}
{{- end }}
{{- if and (include "leasehold.opsEnabled" .) (hasSuffix (printf ":%d" (int $values.ops.port)) $values.listen) }}
{{- fail "ops.port must differ from the port in listen, because the sidecar listens on both" }}
{{- end }}
{{- $ports := include "leasehold.ports" . | fromYamlArray }}
{{- if ne (len $ports) (len (uniq $ports)) }}
{{- fail "peers.port must differ from ops.port and from the port in listen, because the sidecar listens on each" }}
{{- end }}
{{- if and (not $values.watchPod) (or $values.leaderLabel $values.appContainer) }}
{{- fail "leaderLabel and appContainer need watchPod: true, because both depend on the sidecar reading its own Pod" }}
{{- end }}

{{- $prefers := or ($values.prefer).newestRevision ($values.prefer).zone }}
{{- if and (not $values.watchPod) (or $prefers (and $values.unreadyTimeout (include "leasehold.unreadyTimeout" .))) }}
{{- fail "unreadyTimeout, prefer.newestRevision and prefer.zone need watchPod: true, because each depends on the sidecar reading its own Pod" }}
{{- end }}
{{- if and $prefers $values.priority }}
{{- fail "choose one of priority and prefer, because prefer works out each pod's priority" }}
{{- end }}
{{- if and (eq $values.haMode "standby") (or $prefers $values.priority) }}
{{- fail "haMode: standby can't be combined with priority or prefer, because a standby goes after every active pod" }}
{{- end }}

{{- if include "leasehold.wraps" . }}
{{- if $values.demo.enabled }}
{{- fail "choose one of demo.enabled and wrap.enabled, because the demo's app asks the sidecar itself" }}
{{- end }}
{{- if ne (include "leasehold.variablePrefix" .) "LEASEHOLD" }}
{{- fail "wrap.enabled can't be combined with another urlVariable, because leasehold exec reads LEASEHOLD_URL: give the other election the other variable" }}
{{- end }}
{{- if and $values.wrap.args (not (kindIs "slice" $values.wrap.command)) }}
{{- fail "wrap.args needs wrap.command: set it to the image's Entrypoint, or to [] if the image has none" }}
{{- end }}
{{- else if or (include "leasehold.hasHooks" .) ($values.wrap).command ($values.wrap).args ($values.wrap).stopSignal }}
{{- fail "the values under wrap need wrap.enabled: without it, the app runs in every pod and has to ask the sidecar" }}
{{- end }}
{{- if and $values.patchFor (or $values.inject.selector $values.demo.enabled) }}
{{- fail "patchFor can't be combined with inject.selector or demo.enabled: choose one way to add the sidecar" }}
{{- end }}

{{- if and $values.demo.enabled (ne (include "leasehold.variablePrefix" .) "LEASEHOLD") }}
{{- fail "demo.enabled can't be combined with another urlVariable, because the demo's app reads LEASEHOLD_URL" }}
{{- end }}

{{- if $values.inject.selector }}
{{- if $values.demo.enabled }}
{{- fail "choose one of demo.enabled and inject.selector, or the demo would compete with your app for the Lease" }}
{{- end }}
{{- if not $values.serviceAccount.name }}
{{- fail "inject.selector needs serviceAccount.name: set it to the account that the selected pods run as" }}
{{- end }}
{{- end }}

{{- if $values.witness.secretName }}
{{- if not $values.lease.namespace }}
{{- fail "witness.secretName needs lease.namespace: set it to the Lease's namespace in the witness cluster" }}
{{- end }}
{{- if not $values.witness.clusterName }}
{{- fail "witness.secretName needs witness.clusterName: set it to a name for this cluster, because pod names can repeat across clusters" }}
{{- end }}
{{- if $values.admissionFence.enabled }}
{{- fail "admissionFence.enabled can't be combined with witness.secretName, because the fence can follow only its own cluster's Lease" }}
{{- end }}
{{- if $values.flowSchema.enabled }}
{{- fail "flowSchema.enabled has no effect here, because witness.secretName sends Lease requests to another cluster: enable it in the witness cluster" }}
{{- end }}
{{- else if or $values.witness.clusterName $values.witness.context }}
{{- fail "witness.clusterName and witness.context need witness.secretName: without it, the Lease stays in this cluster" }}
{{- end }}

{{- if $values.admissionFence.enabled }}
{{- if not $values.admissionFence.rules }}
{{- fail "admissionFence.enabled needs admissionFence.rules: list the resources that only the leader may write" }}
{{- end }}
{{- if not $values.serviceAccount.name }}
{{- fail "admissionFence.enabled needs serviceAccount.name: set it to the account that the app writes with" }}
{{- end }}
{{- if ne $values.identity "$(POD_NAME)" }}
{{- fail "admissionFence.enabled needs identity: $(POD_NAME), because the fence finds the writer by its service account token, and such a token names only its pod" }}
{{- end }}
{{- end }}

{{- if and $values.service.enabled (not (and $values.leaderLabel $values.service.ports)) }}
{{- fail "service.enabled needs leaderLabel, which the Service selects, and service.ports" }}
{{- end }}
{{- $podSelector := include "leasehold.podSelector" . | fromYaml }}
{{- if hasKey $podSelector (include "leasehold.leaderLabelKey" .) }}
{{- fail "leaderLabel needs a key of its own, which podSelector and inject.selector don't use, because the sidecar removes that label from every pod that doesn't lead" }}
{{- end }}
{{- if and $values.podMonitor.enabled (not $podSelector) }}
{{- fail "podMonitor.enabled needs podSelector: set it to the labels of the app's pods" }}
{{- end }}

{{- with $values.rideOut }}
{{- $span := include "leasehold.milliseconds" . | int64 }}
{{- if or (eq $span 0) (gt $span (include "leasehold.milliseconds" "6h" | int64)) }}
{{- fail "rideOut must be above zero and at most 6h: to turn it off, leave it empty" }}
{{- end }}
{{- end }}
{{- if (($values.peers).networkPolicy).enabled }}
{{- if not $values.rideOut }}
{{- fail "peers.networkPolicy.enabled needs rideOut: without it, nothing listens on peers.port" }}
{{- end }}
{{- if not $podSelector }}
{{- fail "peers.networkPolicy.enabled needs podSelector: set it to the labels of the app's pods" }}
{{- end }}
{{- if $values.hostNetwork }}
{{- fail "peers.networkPolicy.enabled can't be combined with hostNetwork, because a NetworkPolicy doesn't cover the node's network: use the node's firewall" }}
{{- end }}
{{- if $values.witness.secretName }}
{{- fail "peers.networkPolicy.enabled can't be combined with witness.secretName, because the policy would shut out the pods of other clusters: write one that names their addresses" }}
{{- end }}
{{- if not (kindIs "bool" $values.peers.networkPolicy.alreadyIsolated) }}
{{- fail "peers.networkPolicy.enabled needs peers.networkPolicy.alreadyIsolated: set it to true if another NetworkPolicy limits ingress to the app's pods, and to false if none does. A guess could close the app's other ports, or open them" }}
{{- end }}
{{- end }}
