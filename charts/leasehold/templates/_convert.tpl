{{/* A duration that the schema has accepted, in milliseconds. */}}
{{- define "leasehold.milliseconds" -}}
{{- $units := dict "ms" 1 "s" 1000 "m" 60000 "h" 3600000 }}
{{- $total := 0.0 }}
{{- range regexFindAll "[0-9.]+[a-z]+" . -1 }}
{{- $total = mulf (regexFind "[0-9.]+" .) (get $units (regexFind "[a-z]+" .)) | addf $total }}
{{- end }}
{{- round $total 0 | int64 }}
{{- end }}

{{/* Any value as a CEL literal. dyn() lets a map or list mix types. */}}
{{- define "leasehold.cel" -}}
{{- $items := list }}
{{- if kindIs "map" . }}
{{- range $key, $value := . }}
{{- $items = printf "%s: dyn(%s)" (toJson $key) (include "leasehold.cel" $value) | append $items }}
{{- end }}
{{- printf "{%s}" (join ", " $items) }}
{{- else if kindIs "slice" . }}
{{- range . }}{{ $items = printf "dyn(%s)" (include "leasehold.cel" .) | append $items }}{{ end }}
{{- printf "[%s]" (join ", " $items) }}
{{- else }}{{ toJson . }}
{{- end }}
{{- end }}
