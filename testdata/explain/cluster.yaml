# A Gateway whose host another team's older Route holds.
apiVersion: networking.istio.io/v1
kind: Gateway
metadata:
  name: web
  namespace: shop
  labels: {app.kubernetes.io/instance: shop, team: sales}
spec:
  selector: {istio: ingressgateway}
  servers:
  - hosts: [shop.example.com]
    port: {name: http, number: 80, protocol: HTTP}
---
apiVersion: route.openshift.io/v1
kind: Route
metadata: {name: old-shop, namespace: legacy}
spec:
  host: shop.example.com
  to: {kind: Service, name: old-shop}
---
apiVersion: v1
kind: Service
metadata: {name: istio-ingressgateway, namespace: istio-system}
spec:
  selector: {istio: ingressgateway}
  ports: [{name: http2, port: 80, targetPort: 8080}, {name: https, port: 443, targetPort: 8443}]
---
apiVersion: v1
kind: Pod
metadata: {name: istio-ingressgateway-7d9c4, namespace: istio-system, labels: {istio: ingressgateway}}
---
apiVersion: operator.openshift.io/v1
kind: IngressController
metadata: {name: default, namespace: openshift-ingress-operator}
---
apiVersion: operator.openshift.io/v1
kind: IngressController
metadata: {name: private, namespace: openshift-ingress-operator}
spec:
  routeSelector:
    matchLabels: {router: private}
