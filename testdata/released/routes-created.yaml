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
  creationTimestamp: "2026-12-26T12:50:18Z"
  generation: 1
  labels:
    app.kubernetes.io/name: v
    argocd.argoproj.io.example.com/x: v
    foo.argocd.argoproj.io/x: v
    helm.sh/chart: v
    kubectl.kubernetes.io/x: v
    maistra.io/gateway-name: gitops
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "248"
    maistra.io/generated-by: ior
    meta.helm.sh/release-name: v
    team: v
  managedFields:
  - apiVersion: route.openshift.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:applyset.kubernetes.io/tooling: {}
          f:argocd.argoproj.io/sync-wave: {}
          f:haproxy.router.openshift.io/timeout: {}
          f:helm.sh/hook: {}
          f:helm.sh/resource-policy: {}
          f:kustomize.toolkit.fluxcd.io/prune: {}
          f:maistra.io/copied-annotations: {}
          f:maistra.io/copied-labels: {}
          f:maistra.io/custom: {}
          f:maistra.io/manageRouteX: {}
          f:maistra.io/original-host: {}
        f:labels:
          .: {}
          f:app.kubernetes.io/name: {}
          f:argocd.argoproj.io.example.com/x: {}
          f:foo.argocd.argoproj.io/x: {}
          f:helm.sh/chart: {}
          f:kubectl.kubernetes.io/x: {}
          f:maistra.io/gateway-name: {}
          f:maistra.io/gateway-namespace: {}
          f:maistra.io/gateway-resourceVersion: {}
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
    manager: ior
    operation: Update
    time: "2026-12-26T12:50:18Z"
  name: app-gitops-972c3b43cec84994
  namespace: istio-system
  resourceVersion: "276"
  uid: 27a66c7b-a853-449c-92ef-355abb52bd38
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
  creationTimestamp: "2026-12-26T12:50:18Z"
  generation: 1
  labels:
    maistra.io/gateway-name: http
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "237"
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
    time: "2026-12-26T12:50:18Z"
  name: app-http-7653e4959f8eac25
  namespace: istio-system
  resourceVersion: "265"
  uid: 0805f56f-c1e0-443d-9851-ead14d937d77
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
  creationTimestamp: "2026-12-26T12:50:18Z"
  generation: 1
  labels:
    maistra.io/gateway-name: http
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "237"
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
    time: "2026-12-26T12:50:18Z"
  name: app-http-cd59d56fd6a74d31
  namespace: istio-system
  resourceVersion: "266"
  uid: 97bc78be-e4dc-4a0a-b916-a3e4f3cd37c5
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
  creationTimestamp: "2026-12-26T12:50:18Z"
  generation: 1
  labels:
    maistra.io/gateway-name: http-then-https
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
    time: "2026-12-26T12:50:18Z"
  name: app-http-then-https-450f87dbf2238201
  namespace: istio-system
  resourceVersion: "262"
  uid: b8324a5a-9bb0-4dbe-98b6-c1366af5f098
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
  creationTimestamp: "2026-12-26T12:50:18Z"
  generation: 1
  labels:
    maistra.io/gateway-name: https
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
    time: "2026-12-26T12:50:18Z"
  name: app-https-3e403d973f85bd5c
  namespace: istio-system
  resourceVersion: "273"
  uid: b7064919-f002-4cff-a1f6-6bec16521b9e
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
  creationTimestamp: "2026-12-26T12:50:18Z"
  generation: 1
  labels:
    maistra.io/gateway-name: https-redirect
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
    time: "2026-12-26T12:50:18Z"
  name: app-https-redirect-f80ba55b065f0394
  namespace: istio-system
  resourceVersion: "260"
  uid: 18a8bf36-0914-4d52-9a60-e357897790c8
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
  creationTimestamp: "2026-12-26T12:50:18Z"
  generation: 1
  labels:
    maistra.io/gateway-name: https-then-http
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "241"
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
    time: "2026-12-26T12:50:18Z"
  name: app-https-then-http-351da2991109117e
  namespace: istio-system
  resourceVersion: "280"
  uid: 534e10c7-5092-46ba-93f8-47474f34bae0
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
  creationTimestamp: "2026-12-26T12:50:18Z"
  generation: 1
  labels:
    maistra.io/gateway-name: nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "253"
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
    time: "2026-12-26T12:50:18Z"
  name: app-nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn-724cd0ccdf61e8da
  namespace: istio-system
  resourceVersion: "257"
  uid: 2a11ee9e-1798-4c09-b077-c2a5196c177b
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
  creationTimestamp: "2026-12-26T12:50:18Z"
  generation: 1
  labels:
    maistra.io/gateway-name: ns-hosts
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
    time: "2026-12-26T12:50:18Z"
  name: app-ns-hosts-4ccf3044d3e38d5d
  namespace: istio-system
  resourceVersion: "270"
  uid: a13f0241-fa47-458a-8350-1d3a1816bfff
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
  creationTimestamp: "2026-12-26T12:50:18Z"
  generation: 1
  labels:
    maistra.io/gateway-name: ns-hosts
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
    time: "2026-12-26T12:50:18Z"
  name: app-ns-hosts-ed2ee905c9c2bf1a
  namespace: istio-system
  resourceVersion: "271"
  uid: 51ccebae-6874-4a40-906b-3484c31088ca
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
  creationTimestamp: "2026-12-26T12:50:18Z"
  generation: 1
  labels:
    maistra.io/gateway-name: ns-star
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "251"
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
    time: "2026-12-26T12:50:18Z"
  name: app-ns-star-7994750c119d1c03
  namespace: istio-system
  resourceVersion: "282"
  uid: cce06366-f37b-4d6c-afec-e1292cc5200e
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
  creationTimestamp: "2026-12-26T12:50:18Z"
  generation: 1
  labels:
    maistra.io/gateway-name: ns-star
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "251"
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
    time: "2026-12-26T12:50:18Z"
  name: app-ns-star-9d61b011e31eaee0
  namespace: istio-system
  resourceVersion: "283"
  uid: 5e1fc9f3-5aba-427d-96f5-32ddba51b905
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
  creationTimestamp: "2026-12-26T12:50:18Z"
  generation: 1
  labels:
    maistra.io/gateway-name: orig
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "249"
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
    time: "2026-12-26T12:50:18Z"
  name: app-orig-7e9c2d7ce2250bc2
  namespace: istio-system
  resourceVersion: "272"
  uid: 3d663d3f-0afa-4fcd-82fb-4fbef17dbe84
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
  creationTimestamp: "2026-12-26T12:50:18Z"
  generation: 1
  labels:
    maistra.io/gateway-name: redirect-only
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
    time: "2026-12-26T12:50:18Z"
  name: app-redirect-only-75e599dd92d3aa0e
  namespace: istio-system
  resourceVersion: "278"
  uid: 9c3e475e-b7d5-4913-895e-1db48686712a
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
  creationTimestamp: "2026-12-26T12:50:18Z"
  generation: 1
  labels:
    maistra.io/gateway-name: redirect-then-https
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "243"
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
    time: "2026-12-26T12:50:18Z"
  name: app-redirect-then-https-92f5a851ad6e348e
  namespace: istio-system
  resourceVersion: "277"
  uid: bc53b5ec-f61c-4c39-a02a-15283576dbaf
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
  creationTimestamp: "2026-12-26T12:50:18Z"
  generation: 1
  labels:
    maistra.io/gateway-name: star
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
    time: "2026-12-26T12:50:18Z"
  name: app-star-684888c0ebb17f37
  namespace: istio-system
  resourceVersion: "268"
  uid: 5a3a7a04-aed0-4845-83c7-3094797e8b95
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
  creationTimestamp: "2026-12-26T12:50:18Z"
  generation: 1
  labels:
    maistra.io/gateway-name: tcp
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "250"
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
    time: "2026-12-26T12:50:18Z"
  name: app-tcp-a64cc8562c72d53e
  namespace: istio-system
  resourceVersion: "275"
  uid: 11636e09-b76a-435b-b1ac-26e05b6e888d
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
  creationTimestamp: "2026-12-26T12:50:18Z"
  generation: 1
  labels:
    maistra.io/gateway-name: tcp
    maistra.io/gateway-namespace: app
    maistra.io/gateway-resourceVersion: "250"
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
    time: "2026-12-26T12:50:18Z"
  name: app-tcp-d2742ccfe1c4591f
  namespace: istio-system
  resourceVersion: "274"
  uid: 5a5fb29a-12b8-4675-8891-f745c0dfe0a7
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
  creationTimestamp: "2026-12-26T12:50:18Z"
  generation: 1
  labels:
    maistra.io/gateway-name: upper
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
    time: "2026-12-26T12:50:18Z"
  name: app-upper-99dafdd34d8dec9c
  namespace: istio-system
  resourceVersion: "279"
  uid: 84127b02-55fc-49c8-aef6-07d377d003d0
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
  creationTimestamp: "2026-12-26T12:50:18Z"
  generation: 1
  labels:
    maistra.io/gateway-name: wildcard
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
    time: "2026-12-26T12:50:18Z"
  name: app-wildcard-a1e26134d2924bf6
  namespace: istio-system
  resourceVersion: "267"
  uid: 5844c85b-03f3-4b6d-a8c0-20eb90a7bae2
spec:
  host: wildcard.x.com
  port:
    targetPort: http2
  to:
    kind: Service
    name: istio-ingressgateway
    weight: 100
  wildcardPolicy: Subdomain
