apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ior-routers
rules:
- apiGroups: [operator.openshift.io]
  resources: [ingresscontrollers]
  verbs: [get, list, watch]
# A router can select Routes by the labels of their namespace.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch]
# To remove the entry of a router that no longer selects a Route.
- apiGroups: [route.openshift.io]
  resources: [routes/status]
  verbs: [update]
