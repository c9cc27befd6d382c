{{- /* Ends the name of each object outside the release's namespace, so that releases in several namespaces do not collide. */}}
{{- define "ior.suffix" }}{{ if ne .Release.Namespace "ior-system" }}:{{ .Release.Namespace }}{{ end }}{{ end }}
