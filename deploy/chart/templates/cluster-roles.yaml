# For Istio's Gateways.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ior-gateway{{ include "ior.suffix" . }}
rules:
- apiGroups: [networking.istio.io]
  resources: [gateways]
  verbs: [get, list, watch]
# To set the condition maistra.io/RoutesReady.
- apiGroups: [networking.istio.io]
  resources: [gateways/status]
  verbs: [patch]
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
# For Gateway API's Gateways.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ior-gateway-api{{ include "ior.suffix" . }}
rules:
- apiGroups: [gateway.networking.k8s.io]
  resources: [gateways]
  verbs: [get, list, watch]
# To set the condition maistra.io/RoutesReady.
- apiGroups: [gateway.networking.k8s.io]
  resources: [gateways/status]
  verbs: [patch]
- apiGroups: [gateway.networking.k8s.io]
  resources: [httproutes, grpcroutes, tlsroutes, listenersets]
  verbs: [list, watch]
- apiGroups: [gateway.networking.x-k8s.io]
  resources: [xlistenersets]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [services]
  verbs: [get, list, watch]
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
# For the labels of the Routes that OpenShift makes from Ingresses.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ior-ingress{{ include "ior.suffix" . }}
rules:
- apiGroups: [networking.k8s.io]
  resources: [ingresses]
  verbs: [get, list, watch]
# To remove the address of a router that the Ingress's Routes have left.
- apiGroups: [networking.k8s.io]
  resources: [ingresses/status]
  verbs: [patch]
- apiGroups: [route.openshift.io]
  resources: [routes]
  verbs: [list, watch, update]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
---
# To find each mesh, with its namespaces and its policy.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ior-meshes{{ include "ior.suffix" . }}
rules:
- apiGroups: [maistra.io]
  resources: [servicemeshcontrolplanes, servicemeshmemberrolls]
  verbs: [get, list, watch]
- apiGroups: [sailoperator.io]
  resources: [istios, istiorevisions]
  verbs: [get, list, watch]
# Discovery selectors match the labels of Namespaces.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch]
# This is the lock of the IOR in istiod. The controller stands by while it is held.
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [ior-leader]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
---
# To know which routers select a Route.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ior-routers{{ include "ior.suffix" . }}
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
