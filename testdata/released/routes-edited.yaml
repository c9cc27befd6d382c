---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  annotations:
    maistra.io/copied-annotations: ""
    maistra.io/copied-labels: team
    maistra.io/original-host: own-backend.example.com
  creationTimestamp: "2026-12-26T12:50:43Z"
  generation: 1
  labels:
    maistra.io/gateway-name: own-backend
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "283"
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
    time: "2026-12-26T12:50:43Z"
  name: app-own-backend-4b310d1005fe3e29
  namespace: app
  resourceVersion: "313"
  uid: ad27b428-aa8d-43e0-98c0-930b3303e2a5
spec:
  host: own-backend.example.com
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
  creationTimestamp: "2026-12-26T12:50:42Z"
  generation: 1
  labels:
    app.kubernetes.io/instance: shop
    audited: "yes"
    dropped: "yes"
    team: before
  managedFields:
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:audited: {}
    manager: kubectl-patch
    operation: Update
    time: "2026-12-26T12:50:42Z"
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          .: {}
          f:app.kubernetes.io/instance: {}
          f:dropped: {}
          f:team: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"2e236afe-3672-4c1a-9d81-0e6d5843a9f7"}: {}
      f:spec:
        .: {}
        f:host: {}
        f:path: {}
        f:to:
          .: {}
          f:kind: {}
          f:name: {}
          f:weight: {}
        f:wildcardPolicy: {}
    manager: route-controller-manager
    operation: Update
    time: "2026-12-26T12:50:42Z"
  name: not-opted-in-x7k2p
  namespace: app
  ownerReferences:
  - apiVersion: networking.k8s.io/v1
    controller: true
    kind: Ingress
    name: not-opted-in
    uid: 2e236afe-3672-4c1a-9d81-0e6d5843a9f7
  resourceVersion: "298"
  uid: 1cf9a58e-9839-4937-a807-2d65d00ad570
spec:
  host: not-opted-in.app.example.com
  path: /x7k2p
  to:
    kind: Service
    name: web
    weight: 100
  wildcardPolicy: None
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  creationTimestamp: "2026-12-26T12:50:42Z"
  generation: 1
  labels:
    app.kubernetes.io/instance: shop
    audited: "yes"
    team: a
  managedFields:
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:team: {}
    manager: ior
    operation: Update
    time: "2026-12-26T12:50:42Z"
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:audited: {}
    manager: kubectl-patch
    operation: Update
    time: "2026-12-26T12:50:42Z"
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          .: {}
          f:app.kubernetes.io/instance: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"1ab6aa76-4a7d-44f8-8725-21145163b363"}: {}
      f:spec:
        .: {}
        f:host: {}
        f:path: {}
        f:to:
          .: {}
          f:kind: {}
          f:name: {}
          f:weight: {}
        f:wildcardPolicy: {}
    manager: route-controller-manager
    operation: Update
    time: "2026-12-26T12:50:42Z"
  name: opted-in-x7k2p
  namespace: app
  ownerReferences:
  - apiVersion: networking.k8s.io/v1
    controller: true
    kind: Ingress
    name: opted-in
    uid: 1ab6aa76-4a7d-44f8-8725-21145163b363
  resourceVersion: "302"
  uid: 9c406fca-2b5b-45c9-b0de-d9997f7fd2d6
spec:
  host: opted-in.app.example.com
  path: /x7k2p
  to:
    kind: Service
    name: web
    weight: 100
  wildcardPolicy: None
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  annotations:
    maistra.io/copied-annotations: ""
    maistra.io/copied-labels: team
    maistra.io/original-host: edge.example.com
  creationTimestamp: "2026-12-26T12:50:42Z"
  generation: 2
  labels:
    maistra.io/gateway-name: edge
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "277"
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
    time: "2026-12-26T12:50:42Z"
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:tls:
          .: {}
          f:insecureEdgeTerminationPolicy: {}
          f:termination: {}
    manager: kubectl-patch
    operation: Update
    time: "2026-12-26T12:50:43Z"
  name: app-edge-f07ec6c2aa9bca04
  namespace: istio-system
  resourceVersion: "324"
  uid: 13d12c79-e9ad-4e73-9b98-0c4dba7ab307
spec:
  host: edge.example.com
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
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  annotations:
    haproxy.router.openshift.io/ip_whitelist: 192.0.2.0/24
    haproxy.router.openshift.io/timeout: 5m
    maistra.io/copied-annotations: haproxy.router.openshift.io/timeout
    maistra.io/copied-labels: team
    maistra.io/original-host: foreign.example.com
  creationTimestamp: "2026-12-26T12:50:42Z"
  finalizers:
  - example.com/hold
  generation: 1
  labels:
    audited: "yes"
    maistra.io/gateway-name: foreign
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "349"
    maistra.io/generated-by: ior
    team: a
  managedFields:
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:haproxy.router.openshift.io/ip_whitelist: {}
        f:finalizers:
          .: {}
          v:"example.com/hold": {}
        f:labels:
          f:audited: {}
    manager: kubectl-patch
    operation: Update
    time: "2026-12-26T12:50:43Z"
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:ingress: {}
    manager: openshift-router
    operation: Update
    subresource: status
    time: "2026-12-26T12:50:43Z"
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:haproxy.router.openshift.io/timeout: {}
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
    time: "2026-12-26T12:50:45Z"
  name: app-foreign-d6b3743c18414583
  namespace: istio-system
  resourceVersion: "352"
  uid: 68ed291d-20d9-460e-bb06-af87737dd69a
spec:
  host: foreign.example.com
  port:
    targetPort: http2
  to:
    kind: Service
    name: istio-ingressgateway
    weight: 100
  wildcardPolicy: None
status:
  ingress:
  - conditions:
    - status: "True"
      type: Admitted
    host: foreign.example.com
    routerName: default
    wildcardPolicy: None
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  annotations:
    maistra.io/copied-annotations: route.openshift.io/reconcile-labels
    maistra.io/copied-labels: team,tier
    maistra.io/original-host: frozen.example.com
    route.openshift.io/reconcile-labels: "false"
  creationTimestamp: "2026-12-26T12:50:42Z"
  generation: 1
  labels:
    maistra.io/gateway-name: frozen
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "346"
    maistra.io/generated-by: ior
    team: before
    tier: web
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
          f:team: {}
          f:tier: {}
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
    time: "2026-12-26T12:50:45Z"
  name: app-frozen-3449cd71ca411407
  namespace: istio-system
  resourceVersion: "348"
  uid: 070bace7-c7ee-492a-b8ec-050455a34c6a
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
    maistra.io/copied-labels: team
    maistra.io/original-host: many-managers.example.com
  creationTimestamp: "2026-12-26T12:50:42Z"
  generation: 1
  labels:
    maistra.io/gateway-name: many-managers
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "279"
    maistra.io/generated-by: ior
    team: a
    tool-0: "yes"
    tool-1: "yes"
    tool-2: "yes"
    tool-3: "yes"
    tool-4: "yes"
    tool-5: "yes"
    tool-6: "yes"
    tool-7: "yes"
    tool-8: "yes"
    tool-9: "yes"
    tool-10: "yes"
    tool-11: "yes"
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
          f:tool-0: {}
          f:tool-1: {}
          f:tool-2: {}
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
    manager: ancient-changes
    operation: Update
    time: "2026-12-26T12:50:43Z"
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:tool-3: {}
    manager: tool-3
    operation: Update
    time: "2026-12-26T12:50:43Z"
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:tool-10: {}
    manager: tool-10
    operation: Update
    time: "2026-12-26T12:50:44Z"
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:tool-4: {}
    manager: tool-4
    operation: Update
    time: "2026-12-26T12:50:44Z"
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:tool-5: {}
    manager: tool-5
    operation: Update
    time: "2026-12-26T12:50:44Z"
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:tool-6: {}
    manager: tool-6
    operation: Update
    time: "2026-12-26T12:50:44Z"
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:tool-7: {}
    manager: tool-7
    operation: Update
    time: "2026-12-26T12:50:44Z"
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:tool-8: {}
    manager: tool-8
    operation: Update
    time: "2026-12-26T12:50:44Z"
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:tool-9: {}
    manager: tool-9
    operation: Update
    time: "2026-12-26T12:50:44Z"
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:tool-11: {}
    manager: tool-11
    operation: Update
    time: "2026-12-26T12:50:45Z"
  name: app-many-managers-070d2eafd46b3aa0
  namespace: istio-system
  resourceVersion: "337"
  uid: f5d2f742-87d1-4fb0-a7f7-82e883e7bc40
spec:
  host: many-managers.example.com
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
    maistra.io/original-host: no-backend.example.com
  creationTimestamp: "2026-12-26T12:50:43Z"
  generation: 1
  labels:
    maistra.io/gateway-name: no-backend
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "294"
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
    time: "2026-12-26T12:50:43Z"
  name: app-no-backend-f5518d584d1579ae
  namespace: istio-system
  resourceVersion: "314"
  uid: a8dd31c6-9e30-4a8d-b4e4-572967607191
spec:
  host: no-backend.example.com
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
    maistra.io/original-host: old-name.example.com
  creationTimestamp: "2026-12-26T12:50:42Z"
  generation: 1
  labels:
    audited: "yes"
    maistra.io/gateway-name: old-name
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "282"
    maistra.io/generated-by: ior
    team: a
  managedFields:
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:maistra.io/copied-annotations: {}
          f:maistra.io/copied-labels: {}
        f:labels:
          f:maistra.io/gateway-resourceVersion: {}
    manager: ior
    operation: Update
    time: "2026-12-26T12:50:42Z"
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:audited: {}
    manager: kubectl-patch
    operation: Update
    time: "2026-12-26T12:50:42Z"
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:maistra.io/original-host: {}
        f:labels:
          .: {}
          f:maistra.io/gateway-name: {}
          f:maistra.io/gateway-namespace: {}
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
    manager: pilot-discovery
    operation: Update
    time: "2026-12-26T12:50:42Z"
  name: app-old-name-4mq9z
  namespace: istio-system
  resourceVersion: "306"
  uid: 88e69f34-e95f-4230-8ca9-cd027bf0889f
spec:
  host: old-name.example.com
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
    maistra.io/original-host: spec-fields.example.com
  creationTimestamp: "2026-12-26T12:50:42Z"
  generation: 2
  labels:
    maistra.io/gateway-name: spec-fields
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "278"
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
    time: "2026-12-26T12:50:42Z"
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:alternateBackends:
          .: {}
          k:{"kind":"Service","name":"canary"}:
            .: {}
            f:kind: {}
            f:name: {}
            f:weight: {}
        f:httpHeaders:
          .: {}
          f:actions:
            .: {}
            f:response:
              .: {}
              k:{"name":"X-Frame-Options"}:
                .: {}
                f:action:
                  .: {}
                  f:set:
                    .: {}
                    f:value: {}
                  f:type: {}
                f:name: {}
        f:path: {}
    manager: kubectl-patch
    operation: Update
    time: "2026-12-26T12:50:43Z"
  name: app-spec-fields-dc0eeb2bc96fefd7
  namespace: istio-system
  resourceVersion: "325"
  uid: d763bccc-19cc-4075-b33c-31ff68ecdc2a
spec:
  alternateBackends:
  - kind: Service
    name: canary
    weight: 10
  host: spec-fields.example.com
  httpHeaders:
    actions:
      response:
      - action:
          set:
            value: DENY
          type: Set
        name: X-Frame-Options
  path: /shop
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
    maistra.io/original-host: unmanaged.example.com
  creationTimestamp: "2026-12-26T12:50:43Z"
  generation: 1
  labels:
    maistra.io/gateway-name: unmanaged
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "292"
    maistra.io/generated-by: ior
    team: before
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
    time: "2026-12-26T12:50:43Z"
  name: app-unmanaged-3b24ec23dc7782d6
  namespace: istio-system
  resourceVersion: "315"
  uid: 80de1e1f-fcc0-4234-9fa5-ca86117b4d91
spec:
  host: unmanaged.example.com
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
    maistra.io/copied-labels: ""
    maistra.io/original-host: withheld.example.com
  creationTimestamp: "2026-12-26T12:50:43Z"
  generation: 1
  labels:
    maistra.io/gateway-name: withheld
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "276"
    maistra.io/generated-by: ior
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
    time: "2026-12-26T12:50:43Z"
  name: app-withheld-866a2340e8ce3e0a
  namespace: istio-system
  resourceVersion: "316"
  uid: 1b4514c1-b5b0-48a7-91a7-8108990da308
spec:
  host: withheld.example.com
  port:
    targetPort: http2
  to:
    kind: Service
    name: istio-ingressgateway
    weight: 100
  wildcardPolicy: None
