# The Ingress controller alone. It needs no Istio.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../base
- binding.yaml
components:
- ../components/routers
patches:
- target: {kind: Deployment, name: ior}
  patch: |
    - op: replace
      path: /spec/template/spec/containers/0/args/1
      value: --controllers=ingress
