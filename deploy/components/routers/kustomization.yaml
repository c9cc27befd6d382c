# Turns --routers on. Its rights are cluster-wide, so the namespaced deployment
# goes without it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- role.yaml
- binding.yaml
patches:
- target: {kind: Deployment, name: ior}
  patch: |
    - op: add
      path: /spec/template/spec/containers/0/args/-
      value: --routers
