# What the meshes have in common: the Gateway controller alone. Members come and
# go, so its rights are cluster-wide.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../cluster-wide
patches:
- target: {kind: Deployment, name: ior}
  patch: |
    - op: replace
      path: /spec/template/spec/containers/0/args/1
      value: --controllers=gateway
- patch: |
    $patch: delete
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: ior-ingress}
- patch: |
    $patch: delete
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: ior-ingress}
