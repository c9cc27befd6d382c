# The subjects name no namespace, so that kustomize gives them that of the account, in an overlay too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ior-gateway
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ior-gateway}
subjects:
- {kind: ServiceAccount, name: ior}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ior-gateway-api
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ior-gateway-api}
subjects:
- {kind: ServiceAccount, name: ior}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ior-ingress
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ior-ingress}
subjects:
- {kind: ServiceAccount, name: ior}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ior-meshes
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ior-meshes}
subjects:
- {kind: ServiceAccount, name: ior}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ior-routers
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ior-routers}
subjects:
- {kind: ServiceAccount, name: ior}
