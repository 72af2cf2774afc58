{{- define "leasehold.theLease" -}}
apiGroups: [coordination.k8s.io]
apiVersions: ["*"]
resources: [leases]
resourceNames: [{{ include "leasehold.leaseName" . | quote }}]
{{- end }}

{{- define "leasehold.fenceRules" -}}
{{- range .Values.admissionFence.rules }}
- {{ merge (deepCopy .) (dict "apiVersions" (list "*") "operations" (list "CREATE" "UPDATE" "DELETE")) | toJson }}
{{- end }}
{{- end }}

{{- define "leasehold.fenceBinding" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ include "leasehold.globalName" .chart }}.{{ .part }}
  labels: {{- include "leasehold.labels" .chart | nindent 4 }}
spec:
  policyName: {{ include "leasehold.globalName" .chart | quote }}
  validationActions: [Deny]
  paramRef:
    name: {{ include "leasehold.leaseName" .chart | quote }}
    namespace: {{ include "leasehold.leaseNamespace" .chart | quote }}
    parameterNotFoundAction: {{ .whenMissing | default .chart.Values.admissionFence.whenLeaseMissing }}
{{- end }}

{{- if .Values.admissionFence.enabled }}
{{- $namespace := include "leasehold.leaseNamespace" . }}
{{- $name := include "leasehold.leaseName" . }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "leasehold.globalName" . | quote }}
  labels: {{- include "leasehold.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  paramKind:
    apiVersion: coordination.k8s.io/v1
    kind: Lease
  matchConstraints:
    resourceRules:
      {{- include "leasehold.fenceRules" . | trim | nindent 6 }}
      - operations: [UPDATE]
        {{- include "leasehold.theLease" . | nindent 8 }}
  matchConditions:
    - name: is-the-app
      expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:{{ .Values.serviceAccount.name }}"
  variables:
    - name: pod
      expression: request.userInfo.?extra[?"authentication.kubernetes.io/pod-name"].orValue([""])[0]
    - name: holder
      expression: string(params.spec.?holderIdentity.orValue(""))
    - name: holds
      expression: variables.pod != "" && variables.holder.startsWith(variables.pod + "_lh-")
    - name: target
      expression: >-
        request.operation + " " + request.resource.group + "/" + request.resource.resource +
        "/" + request.?subResource.orValue("") + " in " + request.?namespace.orValue("")
    - name: updatesLease
      expression: >-
        variables.target == "UPDATE coordination.k8s.io/leases/ in {{ $namespace }}" &&
        request.name == "{{ $name }}"
    - name: recordsEvent
      {{- if .Values.events }}
      expression: >-
        variables.target == "CREATE /events/ in {{ $namespace }}" &&
        object.involvedObject.?kind.orValue("") == "Lease" &&
        object.involvedObject.?name.orValue("") == "{{ $name }}"
      {{- else }}
      expression: "false"
      {{- end }}
    - name: dropsOwnLabel
      {{- if .Values.leaderLabel }}
      expression: >-
        variables.target == "UPDATE /pods/ in {{ .Release.Namespace }}" &&
        request.name == variables.pod &&
        object.spec == oldObject.spec &&
        object.metadata.?annotations == oldObject.metadata.?annotations &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        object.metadata.?labels.orValue({}).all(key,
          key != "{{ include "leasehold.leaderLabelKey" . }}" &&
          oldObject.metadata.?labels[?key] == object.metadata.?labels[?key]) &&
        oldObject.metadata.?labels.orValue({}).all(key,
          key == "{{ include "leasehold.leaderLabelKey" . }}" ||
          object.metadata.?labels[?key].hasValue())
      {{- else }}
      expression: "false"
      {{- end }}
  validations:
    - expression: variables.holds || variables.updatesLease || variables.recordsEvent || variables.dropsOwnLabel
      reason: Forbidden
      messageExpression: >-
        "the Lease {{ $namespace }}/{{ $name }} is held by " +
        (variables.holder == "" ? "nobody" : variables.holder.split("_lh-")[0]) + ", and " +
        (variables.pod == "" ? "this token is bound to no pod" : "this write is from " + string(variables.pod))
    # A new holder repeats a dry run until this policy's cache has caught up with the Lease.
    - expression: >-
        !(variables.updatesLease && request.dryRun) ||
        (variables.holds && params.metadata.resourceVersion == oldObject.metadata.resourceVersion)
      reason: Forbidden
      message: the admission fence does not see this pod holding this version of the Lease
---
{{ include "leasehold.fenceBinding" (dict "chart" . "part" "home") }}
  matchResources:
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ quote $namespace }}
    # A missing Lease denies before any expression runs, so its creation is exempt here.
    excludeResourceRules:
      - operations: [CREATE]
        {{- include "leasehold.theLease" . | nindent 8 }}
{{- with without (.Values.admissionFence.namespaces | default (list .Release.Namespace)) $namespace }}
---
{{ include "leasehold.fenceBinding" (dict "chart" $ "part" "others") }}
  matchResources:
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          {{- if has "*" . }}
          operator: NotIn
          values: [{{ quote $namespace }}]
          {{- else }}
          operator: In
          values: {{ toJson . }}
          {{- end }}
    resourceRules: {{- include "leasehold.fenceRules" $ | trim | nindent 6 }}
{{- end }}
---
{{- /* A missing Lease denies every account, which must not reach namespaces that nobody named. */}}
{{ include "leasehold.fenceBinding" (dict "chart" . "part" "everywhere" "whenMissing" "Allow") }}
  matchResources:
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [{{ quote $namespace }}]
    resourceRules: {{- include "leasehold.fenceRules" . | trim | nindent 6 }}
{{- end }}
