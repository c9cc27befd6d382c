# These objects make `ior plan -o json` print every key that the release had.
apiVersion: networking.istio.io/v1beta1
kind: Gateway
metadata:
  name: shop
  namespace: shop
  annotations: {haproxy.router.openshift.io/timeout: 5m}
  labels:
    app.kubernetes.io/instance: shop
    app.kubernetes.io/managed-by: Helm
    maistra.io/custom: a
    net.example.com/internal: "true"
    team: sales
    tier: web
spec:
  selector: {istio: ingressgateway}
  servers:
  - hosts: [shop.example.com, not_a_host, taken.example.com]
    port: {name: http, number: 80, protocol: HTTP}
  - hosts: [shop.example.com, new.example.com]
    port: {name: https, number: 443, protocol: HTTPS}
    tls: {mode: SIMPLE, credentialName: cert, httpsRedirect: true}
---
apiVersion: networking.istio.io/v1beta1
kind: Gateway
metadata:
  name: lost
  namespace: shop
  annotations: {route.openshift.io/reconcile-labels: perhaps}
spec:
  selector: {istio: typo}
  servers:
  - hosts: [lost.example.com]
    port: {name: http, number: 80, protocol: HTTP}
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: shop-shop-951623a26f8b3388
  namespace: istio-system
  annotations:
    maistra.io/copied-annotations: ""
    maistra.io/copied-labels: app.kubernetes.io/instance,net.example.com/internal,team
    maistra.io/original-host: shop.example.com
  labels:
    app.kubernetes.io/instance: shop
    audited: "yes"
    maistra.io/gateway-name: shop
    maistra.io/gateway-namespace: shop
    maistra.io/generated-by: ior
    net.example.com/internal: "true"
    team: marketing
spec:
  host: shop.example.com
  port: {targetPort: http2}
  to: {kind: Service, name: istio-ingressgateway, weight: 100}
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: shop-shop-old
  namespace: istio-system
  annotations: {maistra.io/original-host: old.example.com}
  labels: {maistra.io/gateway-name: shop, maistra.io/gateway-namespace: shop, maistra.io/generated-by: ior}
spec:
  host: old.example.com
  port: {targetPort: http2}
  to: {kind: Service, name: istio-ingressgateway, weight: 100}
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: shop-gone-old
  namespace: istio-system
  annotations: {maistra.io/original-host: gone.example.com}
  labels: {maistra.io/gateway-name: gone, maistra.io/gateway-namespace: shop, maistra.io/generated-by: ior}
spec:
  host: gone.example.com
  port: {targetPort: http2}
  to: {kind: Service, name: istio-ingressgateway, weight: 100}
---
# This one has the name that the Route for taken.example.com needs.
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: shop-shop-23627d6e0db695ba
  namespace: istio-system
spec:
  host: other.example.com
  to: {kind: Service, name: other}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: blog
  namespace: shop
  labels: {team: writers}
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: blog-x7k2p
  namespace: shop
  labels: {team: editors}
  ownerReferences: [{apiVersion: networking.k8s.io/v1, kind: Ingress, name: blog, uid: u1, controller: true}]
spec:
  host: blog.example.com
  to: {kind: Service, name: blog}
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
