# Two meshes that have member rolls, with their control planes in east-system
# and west-system. Each mesh has its own Gateway controller, with its own
# namespace, Lease, policy and bindings. To use your own control planes, name
# their namespaces in east/kustomization.yaml, west/kustomization.yaml and
# rbac.yaml.
#
# Ingresses belong to no mesh, and one namespace must not have two Ingress
# controllers, so a third Deployment serves them in all namespaces. Leave
# ../ingress-only out if you do not need it, or if it is already running.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- east
- west
- rbac.yaml
- ../ingress-only
