---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  annotations:
    applyset.kubernetes.io/tooling: v
    argocd.argoproj.io/sync-wave: v
    haproxy.router.openshift.io/timeout: v
    helm.sh/hook: v
    helm.sh/resource-policy: v
    kustomize.toolkit.fluxcd.io/prune: v
    maistra.io/copied-annotations: applyset.kubernetes.io/tooling,argocd.argoproj.io/sync-wave,haproxy.router.openshift.io/timeout,helm.sh/hook,helm.sh/resource-policy,kustomize.toolkit.fluxcd.io/prune,maistra.io/custom,maistra.io/manageRouteX
    maistra.io/copied-labels: app.kubernetes.io/name,argocd.argoproj.io.example.com/x,foo.argocd.argoproj.io/x,helm.sh/chart,kubectl.kubernetes.io/x,meta.helm.sh/release-name,team
    maistra.io/custom: v
    maistra.io/manageRouteX: v
    maistra.io/original-host: g.example.com
  creationTimestamp: "2026-12-26T12:50:28Z"
  generation: 1
  labels:
    app.kubernetes.io/name: v
    argocd.argoproj.io.example.com/x: v
    foo.argocd.argoproj.io/x: v
    helm.sh/chart: v
    kubectl.kubernetes.io/x: v
    maistra.io/gateway-name: gitops
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "249"
    maistra.io/generated-by: ior
    meta.helm.sh/release-name: v
    team: v
  managedFields:
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:argocd.argoproj.io/sync-wave: {}
          f:maistra.io/copied-annotations: {}
          f:maistra.io/copied-labels: {}
          f:maistra.io/manageRouteX: {}
        f:labels:
          f:argocd.argoproj.io.example.com/x: {}
          f:maistra.io/gateway-resourceVersion: {}
    manager: ior
    operation: Update
    time: "2026-12-26T12:50:28Z"
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:applyset.kubernetes.io/tooling: {}
          f:haproxy.router.openshift.io/timeout: {}
          f:helm.sh/hook: {}
          f:helm.sh/resource-policy: {}
          f:kustomize.toolkit.fluxcd.io/prune: {}
          f:maistra.io/custom: {}
          f:maistra.io/original-host: {}
        f:labels:
          .: {}
          f:app.kubernetes.io/name: {}
          f:foo.argocd.argoproj.io/x: {}
          f:helm.sh/chart: {}
          f:kubectl.kubernetes.io/x: {}
          f:maistra.io/gateway-name: {}
          f:maistra.io/gateway-namespace: {}
          f:maistra.io/generated-by: {}
          f:meta.helm.sh/release-name: {}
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
    time: "2026-12-26T12:50:28Z"
  name: app-gitops-972c3b43cec84994
  namespace: istio-system
  resourceVersion: "280"
  uid: e353ad21-28fd-4056-a481-51b493086c59
spec:
  host: g.example.com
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
    maistra.io/original-host: a.example.com
  creationTimestamp: "2026-12-26T12:50:28Z"
  generation: 1
  labels:
    maistra.io/gateway-name: http
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "238"
    maistra.io/generated-by: ior
  managedFields:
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
    time: "2026-12-26T12:50:28Z"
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
    time: "2026-12-26T12:50:29Z"
  name: app-http-7653e4959f8eac25
  namespace: istio-system
  resourceVersion: "291"
  uid: bcc7087a-9671-43ec-8a92-04f30682137a
spec:
  host: a.example.com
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
    maistra.io/original-host: b.example.com
  creationTimestamp: "2026-12-26T12:50:28Z"
  generation: 1
  labels:
    maistra.io/gateway-name: http
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "238"
    maistra.io/generated-by: ior
  managedFields:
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
    time: "2026-12-26T12:50:28Z"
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
    time: "2026-12-26T12:50:29Z"
  name: app-http-cd59d56fd6a74d31
  namespace: istio-system
  resourceVersion: "292"
  uid: 49924533-5ac3-4008-8b8a-8dd130e0ac99
spec:
  host: b.example.com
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
    maistra.io/original-host: x1.example.com
  creationTimestamp: "2026-12-26T12:50:28Z"
  generation: 1
  labels:
    maistra.io/gateway-name: http-then-https
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "241"
    maistra.io/generated-by: ior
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
    time: "2026-12-26T12:50:28Z"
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
    time: "2026-12-26T12:50:28Z"
  name: app-http-then-https-450f87dbf2238201
  namespace: istio-system
  resourceVersion: "284"
  uid: c8ae7650-3bdb-4e16-afaa-63aec83499f0
spec:
  host: x1.example.com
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
    maistra.io/original-host: s.example.com
  creationTimestamp: "2026-12-26T12:50:28Z"
  generation: 1
  labels:
    maistra.io/gateway-name: https
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "239"
    maistra.io/generated-by: ior
  managedFields:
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
    manager: pilot-discovery
    operation: Update
    time: "2026-12-26T12:50:28Z"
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
    time: "2026-12-26T12:50:29Z"
  name: app-https-3e403d973f85bd5c
  namespace: istio-system
  resourceVersion: "304"
  uid: 31ef3939-e15f-4645-a5e6-fa9cd09a155b
spec:
  host: s.example.com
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
    maistra.io/copied-annotations: ""
    maistra.io/copied-labels: ""
    maistra.io/original-host: sr.example.com
  creationTimestamp: "2026-12-26T12:50:28Z"
  generation: 1
  labels:
    maistra.io/gateway-name: https-redirect
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "240"
    maistra.io/generated-by: ior
  managedFields:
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
    manager: pilot-discovery
    operation: Update
    time: "2026-12-26T12:50:28Z"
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
    time: "2026-12-26T12:50:29Z"
  name: app-https-redirect-f80ba55b065f0394
  namespace: istio-system
  resourceVersion: "293"
  uid: 2ae67317-484b-4a2b-a66d-9e6f67bb16c2
spec:
  host: sr.example.com
  port:
    targetPort: https
  tls:
    insecureEdgeTerminationPolicy: Redirect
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
    maistra.io/copied-annotations: ""
    maistra.io/copied-labels: ""
    maistra.io/original-host: x2.example.com
  creationTimestamp: "2026-12-26T12:50:28Z"
  generation: 1
  labels:
    maistra.io/gateway-name: https-then-http
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "242"
    maistra.io/generated-by: ior
  managedFields:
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
    manager: pilot-discovery
    operation: Update
    time: "2026-12-26T12:50:28Z"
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
    time: "2026-12-26T12:50:29Z"
  name: app-https-then-http-351da2991109117e
  namespace: istio-system
  resourceVersion: "289"
  uid: 5e0e5e45-7ad1-46d9-9a05-e2fef8b2476f
spec:
  host: x2.example.com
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
    maistra.io/copied-annotations: ""
    maistra.io/copied-labels: ""
    maistra.io/original-host: long63.example.com
  creationTimestamp: "2026-12-26T12:50:28Z"
  generation: 1
  labels:
    maistra.io/gateway-name: nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "254"
    maistra.io/generated-by: ior
  managedFields:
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
    time: "2026-12-26T12:50:28Z"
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
    time: "2026-12-26T12:50:29Z"
  name: app-nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn-724cd0ccdf61e8da
  namespace: istio-system
  resourceVersion: "294"
  uid: 40c1a84f-174e-4e0c-9b0d-f7e99d50917e
spec:
  host: long63.example.com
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
    maistra.io/original-host: a/x.com
  creationTimestamp: "2026-12-26T12:50:28Z"
  generation: 1
  labels:
    maistra.io/gateway-name: ns-hosts
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "245"
    maistra.io/generated-by: ior
  managedFields:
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
    time: "2026-12-26T12:50:28Z"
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
    time: "2026-12-26T12:50:29Z"
  name: app-ns-hosts-4ccf3044d3e38d5d
  namespace: istio-system
  resourceVersion: "297"
  uid: eef034ee-144f-473a-8e3e-a3235e518710
spec:
  host: x.com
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
    maistra.io/original-host: b/x.com
  creationTimestamp: "2026-12-26T12:50:28Z"
  generation: 1
  labels:
    maistra.io/gateway-name: ns-hosts
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "245"
    maistra.io/generated-by: ior
  managedFields:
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
    time: "2026-12-26T12:50:28Z"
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
    time: "2026-12-26T12:50:29Z"
  name: app-ns-hosts-ed2ee905c9c2bf1a
  namespace: istio-system
  resourceVersion: "298"
  uid: 1f7e96d3-a5eb-4ba7-9c9b-092f86ba1ceb
spec:
  host: x.com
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
    maistra.io/original-host: '*/*'
    openshift.io/host.generated: "true"
  creationTimestamp: "2026-12-26T12:50:28Z"
  generation: 1
  labels:
    maistra.io/gateway-name: ns-star
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "252"
    maistra.io/generated-by: ior
  managedFields:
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
      f:spec:
        .: {}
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
    time: "2026-12-26T12:50:28Z"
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
    time: "2026-12-26T12:50:29Z"
  name: app-ns-star-7994750c119d1c03
  namespace: istio-system
  resourceVersion: "295"
  uid: 29ba382e-cbc0-4c8b-80df-b7f8aba8b033
spec:
  host: app-ns-star-7994750c119d1c03-istio-system.apps.example.com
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
    maistra.io/original-host: ./*.y.com
  creationTimestamp: "2026-12-26T12:50:28Z"
  generation: 1
  labels:
    maistra.io/gateway-name: ns-star
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "252"
    maistra.io/generated-by: ior
  managedFields:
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
    time: "2026-12-26T12:50:28Z"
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
    time: "2026-12-26T12:50:29Z"
  name: app-ns-star-9d61b011e31eaee0
  namespace: istio-system
  resourceVersion: "296"
  uid: fe8b321a-bef3-40b8-8cc3-7b6f9077024f
spec:
  host: wildcard.y.com
  port:
    targetPort: http2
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
    maistra.io/copied-annotations: ""
    maistra.io/copied-labels: ""
    maistra.io/original-host: o.example.com
  creationTimestamp: "2026-12-26T12:50:28Z"
  generation: 1
  labels:
    maistra.io/gateway-name: orig
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "250"
    maistra.io/generated-by: ior
  managedFields:
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations: {}
        f:labels:
          .: {}
          f:maistra.io/gateway-name: {}
          f:maistra.io/gateway-namespace: {}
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
    manager: pilot-discovery
    operation: Update
    time: "2026-12-26T12:50:28Z"
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:maistra.io/copied-annotations: {}
          f:maistra.io/copied-labels: {}
          f:maistra.io/original-host: {}
        f:labels:
          f:maistra.io/gateway-resourceVersion: {}
    manager: ior
    operation: Update
    time: "2026-12-26T12:50:29Z"
  name: app-orig-7e9c2d7ce2250bc2
  namespace: istio-system
  resourceVersion: "302"
  uid: 653d27a5-28ca-4590-9094-dc645c826969
spec:
  host: o.example.com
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
    maistra.io/original-host: r.example.com
  creationTimestamp: "2026-12-26T12:50:28Z"
  generation: 1
  labels:
    maistra.io/gateway-name: redirect-only
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "243"
    maistra.io/generated-by: ior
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
    time: "2026-12-26T12:50:28Z"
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
    manager: pilot-discovery
    operation: Update
    time: "2026-12-26T12:50:28Z"
  name: app-redirect-only-75e599dd92d3aa0e
  namespace: istio-system
  resourceVersion: "288"
  uid: bef902bb-62c3-457d-b5ac-909b61322b05
spec:
  host: r.example.com
  port:
    targetPort: https
  tls:
    insecureEdgeTerminationPolicy: Redirect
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
    maistra.io/copied-annotations: ""
    maistra.io/copied-labels: ""
    maistra.io/original-host: x3.example.com
  creationTimestamp: "2026-12-26T12:50:28Z"
  generation: 1
  labels:
    maistra.io/gateway-name: redirect-then-https
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "244"
    maistra.io/generated-by: ior
  managedFields:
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
    manager: pilot-discovery
    operation: Update
    time: "2026-12-26T12:50:28Z"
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
    time: "2026-12-26T12:50:29Z"
  name: app-redirect-then-https-92f5a851ad6e348e
  namespace: istio-system
  resourceVersion: "300"
  uid: f7503296-c704-4350-8125-a7a54ee7c031
spec:
  host: x3.example.com
  port:
    targetPort: https
  tls:
    insecureEdgeTerminationPolicy: Redirect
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
    maistra.io/copied-annotations: ""
    maistra.io/copied-labels: ""
    maistra.io/original-host: '*'
    openshift.io/host.generated: "true"
  creationTimestamp: "2026-12-26T12:50:28Z"
  generation: 1
  labels:
    maistra.io/gateway-name: star
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "246"
    maistra.io/generated-by: ior
  managedFields:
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
      f:spec:
        .: {}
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
    time: "2026-12-26T12:50:28Z"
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
    time: "2026-12-26T12:50:29Z"
  name: app-star-684888c0ebb17f37
  namespace: istio-system
  resourceVersion: "301"
  uid: b15f4dc1-f820-4980-89d9-b056235cefcd
spec:
  host: app-star-684888c0ebb17f37-istio-system.apps.example.com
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
    maistra.io/original-host: tls.example.com
  creationTimestamp: "2026-12-26T12:50:28Z"
  generation: 1
  labels:
    maistra.io/gateway-name: tcp
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "251"
    maistra.io/generated-by: ior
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
    time: "2026-12-26T12:50:28Z"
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
    manager: pilot-discovery
    operation: Update
    time: "2026-12-26T12:50:28Z"
  name: app-tcp-a64cc8562c72d53e
  namespace: istio-system
  resourceVersion: "287"
  uid: d452d695-c769-4fef-b2df-3c4af5bf8e22
spec:
  host: tls.example.com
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
    maistra.io/copied-annotations: ""
    maistra.io/copied-labels: ""
    maistra.io/original-host: tcp.example.com
  creationTimestamp: "2026-12-26T12:50:28Z"
  generation: 1
  labels:
    maistra.io/gateway-name: tcp
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "251"
    maistra.io/generated-by: ior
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
    time: "2026-12-26T12:50:28Z"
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
    time: "2026-12-26T12:50:28Z"
  name: app-tcp-d2742ccfe1c4591f
  namespace: istio-system
  resourceVersion: "286"
  uid: 81e329cd-5572-4967-80bd-d878afce39cb
spec:
  host: tcp.example.com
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
    maistra.io/original-host: Upper.Example.COM
  creationTimestamp: "2026-12-26T12:50:28Z"
  generation: 1
  labels:
    maistra.io/gateway-name: upper
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "248"
    maistra.io/generated-by: ior
  managedFields:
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
    time: "2026-12-26T12:50:28Z"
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
    time: "2026-12-26T12:50:29Z"
  name: app-upper-99dafdd34d8dec9c
  namespace: istio-system
  resourceVersion: "303"
  uid: e489b05b-aff0-4cc0-a75b-efb51a682c63
spec:
  host: upper.example.com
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
    maistra.io/original-host: '*.x.com'
  creationTimestamp: "2026-12-26T12:50:28Z"
  generation: 1
  labels:
    maistra.io/gateway-name: wildcard
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "247"
    maistra.io/generated-by: ior
  managedFields:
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
    time: "2026-12-26T12:50:28Z"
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
    time: "2026-12-26T12:50:29Z"
  name: app-wildcard-a1e26134d2924bf6
  namespace: istio-system
  resourceVersion: "299"
  uid: e3a259d6-98ce-4c1d-b0e6-c841972476af
spec:
  host: wildcard.x.com
  port:
    targetPort: http2
  to:
    kind: Service
    name: istio-ingressgateway
    weight: 100
  wildcardPolicy: Subdomain
