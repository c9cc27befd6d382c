apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ior-gateway-api
rules:
- apiGroups: [gateway.networking.k8s.io]
  resources: [gateways]
  verbs: [get, list, watch]
- apiGroups: [gateway.networking.k8s.io]
  resources: [httproutes]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [services]
  verbs: [get, list, watch]
# OpenShift also asks for delete to change a Route's owner references.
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
