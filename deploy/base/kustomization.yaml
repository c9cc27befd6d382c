# The Deployment and its roles. An overlay binds the roles.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: ior-system
resources:
- namespace.yaml
- rbac.yaml
- deployment.yaml
images:
# No image is published. Build one from the Containerfile, and name it here.
- name: ior
  newName: registry.example.com/ior
  newTag: dev
configMapGenerator:
# The generated name holds a hash, so a new policy rolls the Pods.
- name: ior-policy
  files:
  - policy.yaml
