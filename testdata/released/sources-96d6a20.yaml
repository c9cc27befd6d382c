apiVersion: v1
kind: Namespace
metadata: {name: openshift-ingress-operator}
---
apiVersion: operator.openshift.io/v1
kind: IngressController
metadata: {name: default, namespace: openshift-ingress-operator}
spec:
  routeSelector: {matchExpressions: [{key: router, operator: NotIn, values: [private]}]}
---
apiVersion: operator.openshift.io/v1
kind: IngressController
metadata: {name: private, namespace: openshift-ingress-operator}
spec:
  routeSelector: {matchLabels: {router: private}}
---
# The policy came to withhold its label router, which its Route holds.
apiVersion: networking.istio.io/v1beta1
kind: Gateway
metadata:
  name: held
  namespace: app
  labels: {team: a, router: private}
spec:
  selector: {istio: ingressgateway}
  servers:
  - hosts: [held.example.com]
    port: {name: http, number: 80, protocol: HTTP}
---
# Its labels were team=old and router=private when they were frozen.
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
# It asks for edge termination.
apiVersion: networking.istio.io/v1beta1
kind: Gateway
metadata:
  name: terminated
  namespace: app
  labels: {team: a}
  annotations: {route.openshift.io/termination: edge}
spec:
  selector: {istio: ingressgateway}
  servers:
  - hosts: [terminated.example.com]
    port: {name: http, number: 80, protocol: HTTP}
---
# It withholds one of its own labels, and the policy withholds one of its annotations.
apiVersion: networking.istio.io/v1beta1
kind: Gateway
metadata:
  name: choosy
  namespace: app
  labels: {team: a, cost: x}
  annotations: {maistra.io/exclude-labels: cost, note: kept, example.com/internal: x, meta.helm.sh/release-name: shop}
spec:
  selector: {istio: ingressgateway}
  servers:
  - hosts: [choosy.example.com]
    port: {name: http, number: 80, protocol: HTTP}
---
# Its Route was given an allowlist, a label and edge termination.
apiVersion: networking.istio.io/v1beta1
kind: Gateway
metadata:
  name: added
  namespace: app
  labels: {team: a}
spec:
  selector: {istio: ingressgateway}
  servers:
  - hosts: [added.example.com]
    port: {name: http, number: 80, protocol: HTTP}
---
# Its Route was handed to Git.
apiVersion: networking.istio.io/v1beta1
kind: Gateway
metadata:
  name: released
  namespace: app
  labels: {team: a}
spec:
  selector: {istio: ingressgateway}
  servers:
  - hosts: [released.example.com]
    port: {name: http, number: 80, protocol: HTTP}
---
# The Route of plain.example.com was given a label.
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: api
  namespace: app
  labels: {team: a}
  annotations: {maistra.io/manageRoute: "true"}
spec:
  gatewayClassName: istio
  listeners:
  - {name: plain, protocol: HTTP, port: 80, hostname: plain.example.com}
  - {name: secure, protocol: HTTPS, port: 443, hostname: secure.example.com, tls: {certificateRefs: [{name: secure}]}}
---
apiVersion: v1
kind: Service
metadata:
  name: api-istio
  namespace: app
  labels: {gateway.networking.k8s.io/gateway-name: api}
spec:
  selector: {gateway.networking.k8s.io/gateway-name: api}
  ports: [{name: status-port, port: 15021}, {name: plain, port: 80}, {name: secure, port: 443}]
