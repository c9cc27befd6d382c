{{- with .Values.hostRules }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: ior-host-rules
  namespace: {{ toJson $.Release.Namespace }}
data:
  rules.yaml: {{ print (toYaml .) "\n" | toJson }}
{{- end }}
