# A policy with a mistake: it withholds the label that keeps a Route private.
apiVersion: maistra.io/v2
kind: ServiceMeshControlPlane
metadata: {name: basic, namespace: istio-system}
spec:
  version: v2.5
  gateways:
    openshiftRoute:
      enabled: true
      copyLabels:
        exclude: ["*/internal"]
