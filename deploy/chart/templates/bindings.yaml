{{- define "ior.grant" -}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ toJson .role }}}
subjects:
- kind: ServiceAccount
  name: ior
  namespace: {{ toJson .namespace }}
{{- end }}

{{- $suffix := include "ior.suffix" . }}
{{- $roles := list "ior-gateway" "ior-gateway-api" "ior-ingress" "ior-meshes" }}
{{- range $namespace := .Values.namespaces }}
{{- range $roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ . }}{{ $suffix }}
  namespace: {{ toJson $namespace }}
{{ include "ior.grant" (dict "role" (print . $suffix) "namespace" $.Release.Namespace) }}
{{- end }}
{{- end }}

{{- if not .Values.namespaces }}
{{- range append $roles "ior-routers" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ . }}{{ $suffix }}
{{ include "ior.grant" (dict "role" (print . $suffix) "namespace" $.Release.Namespace) }}
{{- end }}
{{- end }}
