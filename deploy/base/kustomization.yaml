# What deploy and deploy/namespaced have in common. They bind the ClusterRoles.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: ior-system
resources:
- namespace.yaml
- cluster-roles.yaml
- rbac.yaml
- deployment.yaml
