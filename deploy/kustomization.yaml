# The controllers, for every mesh and Ingress on the cluster. No image is
# published, so name yours in an overlay. See docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: ior-system
resources:
- base
- bindings.yaml
