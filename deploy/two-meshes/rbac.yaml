# Each mesh's controller may read the member roll in its own control plane's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ior-member-roll
rules:
- apiGroups: [maistra.io]
  resources: [servicemeshmemberrolls]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ior-member-roll
  namespace: east-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ior-member-roll}
subjects:
- {kind: ServiceAccount, name: ior-east, namespace: ior-east}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ior-member-roll
  namespace: west-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ior-member-roll}
subjects:
- {kind: ServiceAccount, name: ior-west, namespace: ior-west}
