apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ior-gateway-api
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ior-gateway-api}
subjects:
- {kind: ServiceAccount, name: ior, namespace: ior-system}
