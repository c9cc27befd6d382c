---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  annotations:
    maistra.io/copied-annotations: ""
    maistra.io/copied-labels: team
    maistra.io/original-host: secure.example.com
  creationTimestamp: "2026-12-29T07:00:01Z"
  generation: 1
  labels:
    maistra.io/gateway-name: api
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "260"
    maistra.io/generated-by: ior-gateway-api
    team: a
  managedFields:
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:maistra.io/copied-annotations: {}
          f:maistra.io/copied-labels: {}
          f:maistra.io/original-host: {}
        f:labels:
          .: {}
          f:maistra.io/gateway-name: {}
          f:maistra.io/gateway-namespace: {}
          f:maistra.io/gateway-resourceVersion: {}
          f:maistra.io/generated-by: {}
          f:team: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"27ac556e-d50e-444e-b2a4-f6f9f34bef62"}: {}
      f:spec:
        .: {}
        f:host: {}
        f:port:
          .: {}
          f:targetPort: {}
        f:tls:
          .: {}
          f:termination: {}
        f:to:
          .: {}
          f:kind: {}
          f:name: {}
          f:weight: {}
        f:wildcardPolicy: {}
    manager: ior
    operation: Update
    time: "2026-12-29T07:00:01Z"
  name: api-9876812820cb246e-gw
  namespace: app
  ownerReferences:
  - apiVersion: gateway.networking.k8s.io/v1
    controller: true
    kind: Gateway
    name: api
    uid: 27ac556e-d50e-444e-b2a4-f6f9f34bef62
  resourceVersion: "265"
  uid: 2d1cbf58-f281-4d96-ad21-d6af88a9cac2
spec:
  host: secure.example.com
  port:
    targetPort: secure
  tls:
    termination: passthrough
  to:
    kind: Service
    name: api-istio
    weight: 100
  wildcardPolicy: None
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  annotations:
    maistra.io/copied-annotations: ""
    maistra.io/copied-labels: team
    maistra.io/original-host: plain.example.com
  creationTimestamp: "2026-12-29T07:00:01Z"
  generation: 1
  labels:
    audited: "yes"
    maistra.io/gateway-name: api
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "260"
    maistra.io/generated-by: ior-gateway-api
    team: a
  managedFields:
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:maistra.io/copied-annotations: {}
          f:maistra.io/copied-labels: {}
          f:maistra.io/original-host: {}
        f:labels:
          .: {}
          f:maistra.io/gateway-name: {}
          f:maistra.io/gateway-namespace: {}
          f:maistra.io/gateway-resourceVersion: {}
          f:maistra.io/generated-by: {}
          f:team: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"27ac556e-d50e-444e-b2a4-f6f9f34bef62"}: {}
      f:spec:
        .: {}
        f:host: {}
        f:port:
          .: {}
          f:targetPort: {}
        f:to:
          .: {}
          f:kind: {}
          f:name: {}
          f:weight: {}
        f:wildcardPolicy: {}
    manager: ior
    operation: Update
    time: "2026-12-29T07:00:01Z"
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:audited: {}
    manager: kubectl-label
    operation: Update
    time: "2026-12-29T07:00:04Z"
  name: api-f3f3a43d18688a83-gw
  namespace: app
  ownerReferences:
  - apiVersion: gateway.networking.k8s.io/v1
    controller: true
    kind: Gateway
    name: api
    uid: 27ac556e-d50e-444e-b2a4-f6f9f34bef62
  resourceVersion: "287"
  uid: 1bf364be-6d4a-4763-93ee-f676a6234904
spec:
  host: plain.example.com
  port:
    targetPort: plain
  to:
    kind: Service
    name: api-istio
    weight: 100
  wildcardPolicy: None
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  annotations:
    haproxy.router.openshift.io/ip_whitelist: 192.0.2.0/24
    maistra.io/copied-annotations: ""
    maistra.io/copied-labels: team
    maistra.io/original-host: added.example.com
  creationTimestamp: "2026-12-29T07:00:01Z"
  generation: 2
  labels:
    audited: "yes"
    maistra.io/gateway-name: added
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "258"
    maistra.io/generated-by: ior
    team: a
  managedFields:
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:maistra.io/copied-annotations: {}
          f:maistra.io/copied-labels: {}
          f:maistra.io/original-host: {}
        f:labels:
          .: {}
          f:maistra.io/gateway-name: {}
          f:maistra.io/gateway-namespace: {}
          f:maistra.io/gateway-resourceVersion: {}
          f:maistra.io/generated-by: {}
          f:team: {}
      f:spec:
        .: {}
        f:host: {}
        f:port:
          .: {}
          f:targetPort: {}
        f:to:
          .: {}
          f:kind: {}
          f:name: {}
          f:weight: {}
        f:wildcardPolicy: {}
    manager: ior
    operation: Update
    time: "2026-12-29T07:00:01Z"
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:haproxy.router.openshift.io/ip_whitelist: {}
        f:labels:
          f:audited: {}
      f:spec:
        f:tls:
          .: {}
          f:termination: {}
    manager: kubectl-patch
    operation: Update
    time: "2026-12-29T07:00:03Z"
  name: app-added-0ab6cbdb132f83c0
  namespace: istio-system
  resourceVersion: "285"
  uid: dcee9a28-fadb-4dea-a6bc-d8d938d60882
spec:
  host: added.example.com
  port:
    targetPort: http2
  tls:
    termination: edge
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
    maistra.io/copied-annotations: maistra.io/exclude-labels,note
    maistra.io/copied-labels: team
    maistra.io/exclude-labels: cost
    maistra.io/original-host: choosy.example.com
    note: kept
  creationTimestamp: "2026-12-29T07:00:01Z"
  generation: 1
  labels:
    maistra.io/gateway-name: choosy
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "257"
    maistra.io/generated-by: ior
    team: a
  managedFields:
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:maistra.io/copied-annotations: {}
          f:maistra.io/copied-labels: {}
          f:maistra.io/exclude-labels: {}
          f:maistra.io/original-host: {}
          f:note: {}
        f:labels:
          .: {}
          f:maistra.io/gateway-name: {}
          f:maistra.io/gateway-namespace: {}
          f:maistra.io/gateway-resourceVersion: {}
          f:maistra.io/generated-by: {}
          f:team: {}
      f:spec:
        .: {}
        f:host: {}
        f:port:
          .: {}
          f:targetPort: {}
        f:to:
          .: {}
          f:kind: {}
          f:name: {}
          f:weight: {}
        f:wildcardPolicy: {}
    manager: ior
    operation: Update
    time: "2026-12-29T07:00:01Z"
  name: app-choosy-8b5828f0df2b3d39
  namespace: istio-system
  resourceVersion: "266"
  uid: cbc072ae-1f14-4a1a-92c8-0c79c070958c
spec:
  host: choosy.example.com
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
    maistra.io/copied-annotations: route.openshift.io/reconcile-labels
    maistra.io/copied-labels: router,team
    maistra.io/original-host: frozen.example.com
    route.openshift.io/reconcile-labels: "false"
  creationTimestamp: "2026-12-29T07:00:01Z"
  generation: 1
  labels:
    maistra.io/gateway-name: frozen
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "282"
    maistra.io/generated-by: ior
    router: private
    team: old
  managedFields:
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:maistra.io/copied-annotations: {}
          f:maistra.io/copied-labels: {}
          f:maistra.io/original-host: {}
          f:route.openshift.io/reconcile-labels: {}
        f:labels:
          .: {}
          f:maistra.io/gateway-name: {}
          f:maistra.io/gateway-namespace: {}
          f:maistra.io/gateway-resourceVersion: {}
          f:maistra.io/generated-by: {}
          f:router: {}
          f:team: {}
      f:spec:
        .: {}
        f:host: {}
        f:port:
          .: {}
          f:targetPort: {}
        f:to:
          .: {}
          f:kind: {}
          f:name: {}
          f:weight: {}
        f:wildcardPolicy: {}
    manager: ior
    operation: Update
    time: "2026-12-29T07:00:02Z"
  name: app-frozen-3449cd71ca411407
  namespace: istio-system
  resourceVersion: "283"
  uid: 6a9658b0-1450-427b-bbab-f2ce65219347
spec:
  host: frozen.example.com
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
    maistra.io/copied-annotations: ""
    maistra.io/copied-labels: router,team
    maistra.io/original-host: held.example.com
  creationTimestamp: "2026-12-29T07:00:02Z"
  generation: 1
  labels:
    maistra.io/gateway-name: held
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "254"
    maistra.io/generated-by: ior
    router: private
    team: a
  managedFields:
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:maistra.io/copied-annotations: {}
          f:maistra.io/copied-labels: {}
          f:maistra.io/original-host: {}
        f:labels:
          .: {}
          f:maistra.io/gateway-name: {}
          f:maistra.io/gateway-namespace: {}
          f:maistra.io/gateway-resourceVersion: {}
          f:maistra.io/generated-by: {}
          f:router: {}
          f:team: {}
      f:spec:
        .: {}
        f:host: {}
        f:port:
          .: {}
          f:targetPort: {}
        f:to:
          .: {}
          f:kind: {}
          f:name: {}
          f:weight: {}
        f:wildcardPolicy: {}
    manager: ior
    operation: Update
    time: "2026-12-29T07:00:01Z"
  name: app-held-7cf2ed962f1a69e9
  namespace: istio-system
  resourceVersion: "268"
  uid: dc099acc-f51f-4ca6-8c82-54703b0aba01
spec:
  host: held.example.com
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
    maistra.io/copied-annotations: ""
    maistra.io/copied-labels: team
    maistra.io/original-host: released.example.com
  creationTimestamp: "2026-12-29T07:00:02Z"
  generation: 1
  labels:
    maistra.io/gateway-name: released
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "259"
    maistra.io/generated-by: released
    team: a
  managedFields:
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:maistra.io/copied-annotations: {}
          f:maistra.io/copied-labels: {}
          f:maistra.io/original-host: {}
        f:labels:
          .: {}
          f:maistra.io/gateway-name: {}
          f:maistra.io/gateway-namespace: {}
          f:maistra.io/gateway-resourceVersion: {}
          f:team: {}
      f:spec:
        .: {}
        f:host: {}
        f:port:
          .: {}
          f:targetPort: {}
        f:to:
          .: {}
          f:kind: {}
          f:name: {}
          f:weight: {}
        f:wildcardPolicy: {}
    manager: ior
    operation: Update
    time: "2026-12-29T07:00:02Z"
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:maistra.io/generated-by: {}
    manager: kubectl-label
    operation: Update
    time: "2026-12-29T07:00:04Z"
  name: app-released-d21225a1459ad0b6
  namespace: istio-system
  resourceVersion: "286"
  uid: bf07f7d0-8803-4644-8f8a-41172c659eb2
spec:
  host: released.example.com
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
    maistra.io/copied-annotations: route.openshift.io/termination
    maistra.io/copied-labels: team
    maistra.io/original-host: terminated.example.com
    maistra.io/requested-termination: edge
    route.openshift.io/termination: edge
  creationTimestamp: "2026-12-29T07:00:02Z"
  generation: 1
  labels:
    maistra.io/gateway-name: terminated
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "256"
    maistra.io/generated-by: ior
    team: a
  managedFields:
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:maistra.io/copied-annotations: {}
          f:maistra.io/copied-labels: {}
          f:maistra.io/original-host: {}
          f:maistra.io/requested-termination: {}
          f:route.openshift.io/termination: {}
        f:labels:
          .: {}
          f:maistra.io/gateway-name: {}
          f:maistra.io/gateway-namespace: {}
          f:maistra.io/gateway-resourceVersion: {}
          f:maistra.io/generated-by: {}
          f:team: {}
      f:spec:
        .: {}
        f:host: {}
        f:port:
          .: {}
          f:targetPort: {}
        f:tls:
          .: {}
          f:insecureEdgeTerminationPolicy: {}
          f:termination: {}
        f:to:
          .: {}
          f:kind: {}
          f:name: {}
          f:weight: {}
        f:wildcardPolicy: {}
    manager: ior
    operation: Update
    time: "2026-12-29T07:00:02Z"
  name: app-terminated-480ff9138e4395fb
  namespace: istio-system
  resourceVersion: "271"
  uid: 1a842ca2-eebe-4ff4-8d17-0659bebc8804
spec:
  host: terminated.example.com
  port:
    targetPort: http2
  tls:
    insecureEdgeTerminationPolicy: Redirect
    termination: edge
  to:
    kind: Service
    name: istio-ingressgateway
    weight: 100
  wildcardPolicy: None
