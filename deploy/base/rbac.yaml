# The controller's account, and its rights in its own namespace.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ior
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ior-leader
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [ior-gateway, ior-gateway-api, ior-ingress]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ior-leader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ior-leader}
subjects:
- {kind: ServiceAccount, name: ior}
---
# The ConfigMaps named ior-hosts-* remember what others have put on each host's Route, and ior-host-rules has the rules.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ior-store
rules:
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch, create, update, delete]
# To report invalid rules.
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ior-store
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ior-store}
subjects:
- {kind: ServiceAccount, name: ior}
