# An example of host rules. Copy this folder, edit rules.yaml, and list the copy in your overlay's resources.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: ior-system
configMapGenerator:
- name: ior-host-rules
  files: [rules.yaml]
  # The controller reads this name and no other, and follows an edit with no restart.
  options: {disableNameSuffixHash: true}
