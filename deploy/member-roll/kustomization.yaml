# Both controllers, in the members of one mesh. Members come and go, so the
# rights are cluster-wide.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../cluster-wide
- rbac.yaml
patches:
- target: {kind: Deployment, name: ior}
  patch: |
    - op: add
      path: /spec/template/spec/containers/0/args/-
      value: --member-roll=istio-system/default
