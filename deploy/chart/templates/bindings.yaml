{{- define "ior.grant" -}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .role }}}
subjects:
- kind: ServiceAccount
  name: ior
  namespace: {{ toJson .namespace }}
{{- end }}

{{- $roles := list "ior-gateway" "ior-gateway-api" "ior-ingress" "ior-meshes" }}
{{- range $namespace := .Values.namespaces }}
{{- range $roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ . }}
  namespace: {{ toJson $namespace }}
{{ include "ior.grant" (dict "role" . "namespace" $.Release.Namespace) }}
{{- end }}
{{- end }}

{{- if not .Values.namespaces }}
{{- range append $roles "ior-routers" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ . }}
{{ include "ior.grant" (dict "role" . "namespace" $.Release.Namespace) }}
{{- end }}
{{- end }}
