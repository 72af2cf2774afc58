{{- /*
The policy reads the holder from a ServiceAccount's annotation, which the sidecars keep. The API
server's cache of Leases would freeze once the last policy that read them was removed
(kubernetes/kubernetes#130887). That of ServiceAccounts doesn't.
*/}}
{{- if .Values.admissionFence.enabled }}
{{- $namespace := include "leasehold.leaseNamespace" . }}
{{- $name := include "leasehold.leaseName" . }}
{{- $note := include "leasehold.fenceNote" . }}
{{- $policy := print (include "leasehold.globalName" .) ".fence" }}
{{- if ne (toString .Values.admissionFence.createNote) "false" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ quote $note }}
  namespace: {{ quote $namespace }}
  labels: {{- include "leasehold.labels" . | nindent 4 }}
automountServiceAccountToken: false
---
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ quote $policy }}
  labels: {{- include "leasehold.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  paramKind:
    apiVersion: v1
    kind: ServiceAccount
  matchConstraints:
    resourceRules:
      {{- range .Values.admissionFence.rules }}
      - {{ merge (deepCopy .) (dict "apiVersions" (list "*") "operations" (list "CREATE" "UPDATE" "DELETE")) | toJson }}
      {{- end }}
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [serviceaccounts]
        resourceNames: [{{ quote $note }}]
        operations: [UPDATE]
  matchConditions:
    - name: is-the-app
      expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:{{ .Values.serviceAccount.name }}"
  variables:
    - name: pod
      expression: request.userInfo.?extra[?"authentication.kubernetes.io/pod-name"].orValue([""])[0]
    - name: noted
      expression: params.metadata.?annotations[?"leasehold/holder"]
    - name: holder
      expression: string(variables.noted.orValue(""))
    # Until a sidecar has noted the holder, any pod may be the one that leads.
    - name: holds
      expression: variables.pod != "" && (!variables.noted.hasValue() || variables.holder.startsWith(variables.pod + "_lh-"))
    - name: target
      expression: >-
        request.operation + " " + request.resource.group + "/" + request.resource.resource +
        "/" + request.?subResource.orValue("") + " in " + request.?namespace.orValue("")
    - name: writesLease
      expression: >-
        variables.target in ["CREATE coordination.k8s.io/leases/ in {{ $namespace }}", "UPDATE coordination.k8s.io/leases/ in {{ $namespace }}"] &&
        request.?name.orValue("") in {{ list $name (include "leasehold.candidates" .) | compact | toJson }}
    - name: updatesNote
      expression: variables.target == "UPDATE /serviceaccounts/ in {{ $namespace }}" && request.name == "{{ $note }}"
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
    - expression: variables.holds || variables.writesLease || variables.updatesNote || variables.recordsEvent || variables.dropsOwnLabel
      reason: Forbidden
      messageExpression: >-
        "the Lease {{ $namespace }}/{{ $name }} is held by " +
        (variables.holder == "" ? "nobody" : variables.holder.split("_lh-")[0]) + ", and " +
        (variables.pod == "" ? "this token is bound to no pod" : "this write is from " + string(variables.pod))
    # The holder asks with a dry run. Only a refusal proves that the policy is in force, and its
    # message shows whether the policy's cache has caught up.
    - expression: "!(variables.updatesNote && request.dryRun)"
      reason: Forbidden
      messageExpression: '"the admission fence sees version " + string(params.metadata.resourceVersion) + ";"'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ quote $policy }}
  labels: {{- include "leasehold.labels" . | nindent 4 }}
spec:
  policyName: {{ quote $policy }}
  validationActions: [Deny]
  paramRef:
    name: {{ quote $note }}
    namespace: {{ quote $namespace }}
    # Kubernetes looks for it before it looks at the account, so Deny would refuse everyone.
    parameterNotFoundAction: Allow
{{- end }}
