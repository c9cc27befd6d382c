# The controllers, with rights in the listed namespaces only. For each of
# yours, copy the bookinfo folder and add it here twice.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../base
- istio-system
- bookinfo
patches:
- target: {kind: Deployment, name: ior}
  patch: |
    - op: add
      path: /spec/template/spec/containers/0/args/-
      value: --namespaces=istio-system,bookinfo
