# Gateways, and the Routes that dc9e85e planned for them. The Route of wiki had moved from that team's own namespace, where
# someone had guarded it.
apiVersion: v1
kind: Service
metadata: {name: istio-ingressgateway, namespace: istio-system}
spec:
  selector: {istio: ingressgateway}
  ports: [{name: http2, port: 80, targetPort: 8080}, {name: https, port: 443, targetPort: 8443}]
---
apiVersion: networking.istio.io/v1beta1
kind: Gateway
metadata:
  name: web
  namespace: shop
  labels: {team: sales}
  annotations: {haproxy.router.openshift.io/ip_whitelist: 10.0.0.0/8}
spec:
  selector: {istio: ingressgateway}
  servers:
  - {hosts: [shop.example.com], port: {number: 80, name: http, protocol: HTTP}}
  - {hosts: [shop.example.com], port: {number: 443, name: https, protocol: HTTPS}, tls: {mode: SIMPLE, credentialName: shop}}
---
apiVersion: networking.istio.io/v1beta1
kind: Gateway
metadata: {name: edge, namespace: blog, annotations: {route.openshift.io/termination: edge}}
spec:
  selector: {istio: ingressgateway}
  servers:
  - {hosts: ['*.blog.example.com'], port: {number: 80, name: http, protocol: HTTP}}
---
apiVersion: networking.istio.io/v1beta1
kind: Gateway
metadata: {name: moved, namespace: wiki}
spec:
  selector: {app: ingress, istio: ingressgateway}
  servers:
  - {hosts: [wiki.example.com], port: {number: 80, name: http, protocol: HTTP}}
---
apiVersion: v1
kind: Pod
metadata: {name: ingress, namespace: istio-system, labels: {app: ingress, istio: ingressgateway}}
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  annotations:
    maistra.io/copied-annotations: route.openshift.io/termination
    maistra.io/copied-labels: ""
    maistra.io/original-host: '*.blog.example.com'
    maistra.io/requested-termination: edge
    route.openshift.io/termination: edge
  labels:
    maistra.io/gateway-name: edge
    maistra.io/gateway-namespace: blog
    maistra.io/gateway-resourceVersion: ""
    maistra.io/generated-by: ior
  name: blog-edge-073e1e85d44291ed
  namespace: istio-system
spec:
  host: wildcard.blog.example.com
  port:
    targetPort: http2
  tls:
    insecureEdgeTerminationPolicy: Redirect
    termination: edge
  to:
    kind: Service
    name: istio-ingressgateway
    weight: 100
  wildcardPolicy: Subdomain
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  annotations:
    haproxy.router.openshift.io/ip_whitelist: 10.0.0.0/8
    maistra.io/copied-annotations: haproxy.router.openshift.io/ip_whitelist
    maistra.io/copied-labels: team
    maistra.io/original-host: shop.example.com
  labels:
    maistra.io/gateway-name: web
    maistra.io/gateway-namespace: shop
    maistra.io/gateway-resourceVersion: ""
    maistra.io/generated-by: ior
    team: sales
  name: shop-web-951623a26f8b3388
  namespace: istio-system
spec:
  host: shop.example.com
  path: /
  port:
    targetPort: http2
  to:
    kind: Service
    name: istio-ingressgateway
    weight: 100
  wildcardPolicy: None
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  annotations:
    haproxy.router.openshift.io/ip_whitelist: 10.0.0.0/8
    maistra.io/copied-annotations: haproxy.router.openshift.io/ip_whitelist
    maistra.io/copied-labels: team
    maistra.io/original-host: shop.example.com
  labels:
    maistra.io/gateway-name: web
    maistra.io/gateway-namespace: shop
    maistra.io/gateway-resourceVersion: ""
    maistra.io/generated-by: ior
    team: sales
  name: shop-web-dcdee6904cb70565
  namespace: istio-system
spec:
  host: shop.example.com
  port:
    targetPort: https
  tls:
    termination: passthrough
  to:
    kind: Service
    name: istio-ingressgateway
    weight: 100
  wildcardPolicy: None
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  annotations:
    haproxy.router.openshift.io/ip_whitelist: 192.0.2.0/24
    maistra.io/copied-annotations: ""
    maistra.io/copied-labels: ""
    maistra.io/original-host: wiki.example.com
    maistra.io/replaces: wiki/wiki-moved-0123456789abcdef
    maistra.io/tenant-keys: haproxy.router.openshift.io/ip_whitelist,router
  labels:
    maistra.io/gateway-name: moved
    maistra.io/gateway-namespace: wiki
    maistra.io/gateway-resourceVersion: ""
    maistra.io/generated-by: ior
    router: private
  name: wiki-moved-9fc228829286866f
  namespace: istio-system
spec:
  host: wiki.example.com
  port:
    targetPort: http2
  to:
    kind: Service
    name: istio-ingressgateway
    weight: 100
  wildcardPolicy: None
