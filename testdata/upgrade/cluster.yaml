# A cluster on stock IOR: one Route that Argo CD can prune, and two routers.
apiVersion: networking.istio.io/v1beta1
kind: Gateway
metadata:
  name: shop
  namespace: shop
  labels: {app.kubernetes.io/instance: shop, net.example.com/internal: "true", team: sales}
spec:
  selector: {istio: ingressgateway}
  servers:
  - hosts: [shop.example.com]
    port: {name: http, number: 80, protocol: HTTP}
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: shop-shop-951623a26f8b3388
  namespace: istio-system
  annotations: {maistra.io/original-host: shop.example.com}
  labels:
    app.kubernetes.io/instance: shop
    audited: "yes"
    maistra.io/gateway-name: shop
    maistra.io/gateway-namespace: shop
    maistra.io/gateway-resourceVersion: "4711"
    maistra.io/generated-by: ior
    net.example.com/internal: "true"
    team: sales
  managedFields:
  - manager: pilot-discovery
    operation: Update
    fieldsV1: {"f:metadata": {"f:labels": {"f:maistra.io/generated-by": {}, "f:net.example.com/internal": {}, "f:team": {}}}}
spec:
  host: shop.example.com
  port: {targetPort: http2}
  to: {kind: Service, name: istio-ingressgateway, weight: 100}
---
apiVersion: v1
kind: Service
metadata: {name: istio-ingressgateway, namespace: istio-system}
spec:
  selector: {istio: ingressgateway}
  ports: [{name: http2, port: 80}, {name: https, port: 443}]
---
apiVersion: operator.openshift.io/v1
kind: IngressController
metadata: {name: private, namespace: openshift-ingress-operator}
spec:
  routeSelector:
    matchLabels: {net.example.com/internal: "true"}
---
apiVersion: operator.openshift.io/v1
kind: IngressController
metadata: {name: public, namespace: openshift-ingress-operator}
spec:
  routeSelector:
    matchExpressions: [{key: net.example.com/internal, operator: DoesNotExist}]
