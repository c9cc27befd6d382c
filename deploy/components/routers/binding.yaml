apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ior-routers
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ior-routers}
subjects:
- {kind: ServiceAccount, name: ior, namespace: ior-system}
