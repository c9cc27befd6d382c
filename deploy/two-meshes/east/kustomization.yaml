apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: ior-east
nameSuffix: -east
resources:
- ../mesh
configMapGenerator:
- name: ior-policy
  behavior: replace
  files:
  - policy.yaml
patches:
- target: {kind: Deployment, name: ior}
  patch: |
    - {op: test, path: /spec/template/spec/containers/0/args/3, value: --leader-elect-namespace=ior-system}
    - {op: replace, path: /spec/template/spec/containers/0/args/3, value: --leader-elect-namespace=ior-east}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --member-roll=east-system/default}
- target: {kind: RoleBinding|ClusterRoleBinding}
  patch: |
    - {op: replace, path: /subjects, value: [{kind: ServiceAccount, name: ior-east, namespace: ior-east}]}
