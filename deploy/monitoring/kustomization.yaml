# Optional scraping and alerts, for either deployment. It needs the
# Prometheus Operator, or on OpenShift, monitoring for user-defined projects.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: ior-system
resources:
- service-monitor.yaml
- alerts.yaml
