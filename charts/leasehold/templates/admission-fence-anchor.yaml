{{- /*
When the last binding that takes a Lease goes, the API server stops its cache of Leases until it
restarts (kubernetes/kubernetes#130887), and a later fence would trust a frozen holder. This pair
matches no request, and outlives the release to keep that cache running.
*/}}
{{- if .Values.admissionFence.enabled }}
{{- $name := print (include "leasehold.globalName" .) ".anchor" }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ quote $name }}
  labels: {{- include "leasehold.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  failurePolicy: Ignore
  paramKind:
    apiVersion: coordination.k8s.io/v1
    kind: Lease
  matchConstraints:
    resourceRules:
      - apiGroups: [leasehold.invalid]
        apiVersions: [v1]
        resources: [nothing]
        operations: [CREATE]
  validations:
    - expression: "true"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ quote $name }}
  labels: {{- include "leasehold.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: {{ quote $name }}
  validationActions: [Audit]
  paramRef:
    name: {{ include "leasehold.leaseName" . | quote }}
    namespace: {{ include "leasehold.leaseNamespace" . | quote }}
    parameterNotFoundAction: Allow
{{- end }}
