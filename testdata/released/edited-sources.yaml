# Its Route was given a label, an annotation, a finalizer and a router's status. Then its own labels changed.
apiVersion: networking.istio.io/v1beta1
kind: Gateway
metadata:
  name: foreign
  namespace: app
  labels: {team: a}
  annotations: {haproxy.router.openshift.io/timeout: 5m}
spec:
  selector: {istio: ingressgateway}
  servers:
  - hosts: [foreign.example.com]
    port: {name: http, number: 80, protocol: HTTP}
---
# The policy withholds all its labels, so its Route has an empty record.
apiVersion: networking.istio.io/v1beta1
kind: Gateway
metadata:
  name: withheld
  namespace: app
  labels: {app.kubernetes.io/instance: shop, net.example.com/internal: "true"}
spec:
  selector: {istio: ingressgateway}
  servers:
  - hosts: [withheld.example.com]
    port: {name: http, number: 80, protocol: HTTP}
---
# Its Route was given edge termination.
apiVersion: networking.istio.io/v1beta1
kind: Gateway
metadata:
  name: edge
  namespace: app
  labels: {team: a}
spec:
  selector: {istio: ingressgateway}
  servers:
  - hosts: [edge.example.com]
    port: {name: http, number: 80, protocol: HTTP}
---
# Its Route was given a path, a second backend and a header.
apiVersion: networking.istio.io/v1beta1
kind: Gateway
metadata:
  name: spec-fields
  namespace: app
  labels: {team: a}
spec:
  selector: {istio: ingressgateway}
  servers:
  - hosts: [spec-fields.example.com]
    port: {name: http, number: 80, protocol: HTTP}
---
# Twelve field managers labelled its Route, so the API server merged the oldest entries.
apiVersion: networking.istio.io/v1beta1
kind: Gateway
metadata:
  name: many-managers
  namespace: app
  labels: {team: a}
spec:
  selector: {istio: ingressgateway}
  servers:
  - hosts: [many-managers.example.com]
    port: {name: http, number: 80, protocol: HTTP}
---
# Its labels changed after they were frozen.
apiVersion: networking.istio.io/v1beta1
kind: Gateway
metadata:
  name: frozen
  namespace: app
  labels: {team: a}
  annotations: {route.openshift.io/reconcile-labels: "false"}
spec:
  selector: {istio: ingressgateway}
  servers:
  - hosts: [frozen.example.com]
    port: {name: http, number: 80, protocol: HTTP}
---
# It opted out after it had a Route, and its labels changed.
apiVersion: networking.istio.io/v1beta1
kind: Gateway
metadata:
  name: unmanaged
  namespace: app
  labels: {team: a}
  annotations: {maistra.io/manageRoute: "false"}
spec:
  selector: {istio: ingressgateway}
  servers:
  - hosts: [unmanaged.example.com]
    port: {name: http, number: 80, protocol: HTTP}
---
# An older Maistra named its Route, and someone labelled it before it was adopted.
apiVersion: networking.istio.io/v1beta1
kind: Gateway
metadata:
  name: old-name
  namespace: app
  labels: {team: a}
spec:
  selector: {istio: ingressgateway}
  servers:
  - hosts: [old-name.example.com]
    port: {name: http, number: 80, protocol: HTTP}
---
# Its ingress gateway is in its own namespace.
apiVersion: networking.istio.io/v1beta1
kind: Gateway
metadata:
  name: own-backend
  namespace: app
  labels: {team: a}
spec:
  selector: {istio: own}
  servers:
  - hosts: [own-backend.example.com]
    port: {name: http, number: 80, protocol: HTTP}
---
# Its selector changed to one that matches no Pod.
apiVersion: networking.istio.io/v1beta1
kind: Gateway
metadata:
  name: no-backend
  namespace: app
  labels: {team: a}
spec:
  selector: {istio: absent}
  servers:
  - hosts: [no-backend.example.com]
    port: {name: http, number: 80, protocol: HTTP}
---
# Its Route had stale labels, which were updated, and a foreign one.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: opted-in
  namespace: app
  labels: {team: a, app.kubernetes.io/instance: shop}
  annotations: {route.openshift.io/reconcile-labels: "true"}
spec:
  rules: [{host: opted-in.app.example.com}]
---
# Its Route has stale labels, which stay.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: not-opted-in
  namespace: app
  labels: {team: a, app.kubernetes.io/instance: shop}
spec:
  rules: [{host: not-opted-in.app.example.com}]
