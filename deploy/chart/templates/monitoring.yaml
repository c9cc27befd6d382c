{{- /* The files are copies of those in deploy/monitoring. An alert's text has templates that are not Helm's. */}}
{{- if .Values.monitoring.enabled }}
{{- range list "files/service-monitor.yaml" "files/alerts.yaml" }}
{{- $object := $.Files.Get . | fromYaml }}
{{- $_ := set $object.metadata "namespace" $.Release.Namespace }}
{{- range $key, $value := $.Values.monitoring.labels }}
{{- $_ := set $object.metadata.labels $key $value }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
