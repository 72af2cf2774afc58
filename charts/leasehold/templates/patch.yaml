{{- /* A strategic merge patch, which both `kubectl patch` and kustomize take. It is never installed. */}}
{{- with .Values.patchFor }}
{{- /* Only a real cluster lists kinds among its API versions. */}}
{{- if $.Capabilities.APIVersions.Has "apps/v1/Deployment" }}
{{- fail "patchFor is only for `helm template --show-only templates/patch.yaml`: leave it out when you install the chart" }}
{{- end }}
{{- $workloads := list }}
{{- range regexSplit `(?m)^---(\s.*)??$` . -1 }}
{{- $object := fromYaml . }}
{{- with $object.Error }}{{ fail (print "patchFor needs a manifest's text, so pass it with --set-file: " .) }}{{ end }}
{{- if ((($object.spec).template).spec).containers }}{{ $workloads = append $workloads $object }}{{ end }}
{{- end }}
{{- if ne (len $workloads) 1 }}
{{- fail (printf "patchFor needs a manifest with one Deployment, StatefulSet, DaemonSet or Job, but this one has %d" (len $workloads)) }}
{{- end }}
{{- $workload := first $workloads }}
{{- if ne ($workload.metadata.namespace | default $.Release.Namespace) $.Release.Namespace }}
{{- fail (printf "the %s is in the namespace %s, so the release must be there too: add --namespace %[2]s" $workload.kind $workload.metadata.namespace) }}
{{- end }}
{{- $spec := $workload.spec.template.spec }}
{{- $added := include "leasehold.additions" (dict "chart" $ "spec" $spec "replicas" ($workload.spec.replicas | default $.Values.replicas)) | fromJson }}
{{- /* A patch puts its own items first, so it names every container to keep their order. */}}
{{- $containers := list }}
{{- range $spec.containers }}{{ $containers = eq .name $added.app.name | ternary $added.app (pick . "name") | append $containers }}{{ end }}
{{- $initContainers := list }}
{{- range $spec.initContainers }}{{ $initContainers = pick . "name" | append $initContainers }}{{ end }}
# Make this patch again whenever you change the pod's containers, command or probes.
apiVersion: {{ toJson $workload.apiVersion }}
kind: {{ toJson $workload.kind }}
metadata: {{- pick $workload.metadata "name" "namespace" | toYaml | nindent 2 }}
spec:
  template:
    spec:
      serviceAccountName: {{ quote $added.serviceAccountName }}
      initContainers: {{- concat $initContainers $added.initContainers | toYaml | nindent 8 }}
      containers: {{- toYaml $containers | nindent 8 }}
      volumes: {{- toYaml $added.volumes | nindent 8 }}
{{- end }}
