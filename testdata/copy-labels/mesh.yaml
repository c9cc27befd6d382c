apiVersion: maistra.io/v2
kind: ServiceMeshControlPlane
metadata: {name: basic, namespace: istio-system}
spec:
  gateways:
    openshiftRoute:
      enabled: true
      copyLabels:
        exclude: ["cost.example.com/*"]
