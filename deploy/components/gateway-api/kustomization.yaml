# Adds the controller for Gateway API's Gateways to a cluster-wide deployment.
# It makes Routes only for Gateways annotated maistra.io/manageRoute: "true".
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- role.yaml
- binding.yaml
patches:
# A second --controllers adds to the first.
- target: {kind: Deployment, name: ior}
  patch: |
    - op: add
      path: /spec/template/spec/containers/0/args/-
      value: --controllers=gateway-api
- target: {kind: Role, name: ior-leader}
  patch: |
    - op: add
      path: /rules/-
      value: {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [ior-gateway-api], verbs: [get, update]}
