# An optional example that limits the hosts and routers of each tenant's
# Gateways. It needs Kubernetes 1.30 or OpenShift 4.17. See policy.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- policy.yaml
- binding.yaml
