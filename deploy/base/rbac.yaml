apiVersion: v1
kind: ServiceAccount
metadata:
  name: ior
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ior-gateway
rules:
- apiGroups: [networking.istio.io]
  resources: [gateways]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [services]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
- apiGroups: [route.openshift.io]
  resources: [routes]
  verbs: [get, list, watch, create, update, delete]
# OpenShift asks for these to set a Route's host, and to change it.
- apiGroups: [route.openshift.io]
  resources: [routes/custom-host]
  verbs: [create, update]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ior-ingress
rules:
- apiGroups: [networking.k8s.io]
  resources: [ingresses]
  verbs: [get, list, watch]
- apiGroups: [route.openshift.io]
  resources: [routes]
  verbs: [list, watch, update]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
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
  resourceNames: [ior-gateway, ior-ingress]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ior-leader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ior-leader}
subjects:
- {kind: ServiceAccount, name: ior, namespace: ior-system}
