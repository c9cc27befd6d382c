apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ior-gateway
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ior-gateway}
subjects:
- {kind: ServiceAccount, name: ior, namespace: ior-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ior-gateway-api
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ior-gateway-api}
subjects:
- {kind: ServiceAccount, name: ior, namespace: ior-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ior-ingress
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ior-ingress}
subjects:
- {kind: ServiceAccount, name: ior, namespace: ior-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ior-meshes
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ior-meshes}
subjects:
- {kind: ServiceAccount, name: ior, namespace: ior-system}
