apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ior-member-roll
  namespace: istio-system
rules:
- apiGroups: [maistra.io]
  resources: [servicemeshmemberrolls]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ior-member-roll
  namespace: istio-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ior-member-roll}
subjects:
- {kind: ServiceAccount, name: ior, namespace: ior-system}
