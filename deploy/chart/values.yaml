# With these values, the chart renders the same objects as `oc kustomize deploy`, but for the Namespace.

image:
  # No image is published. Build one with `make image`, and name it here.
  repository: ior
  # Quote a tag that looks like a number, or give it with --set-string.
  tag: ""
  # A digest, such as sha256:..., wins over the tag.
  digest: ""
  pullPolicy: ""
# For example: [{name: registry-login}]
imagePullSecrets: []

replicas: 2
resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 1Gi}

nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

# More flags for `ior run`, such as --workers=16. Each reaches the command exactly as it is written.
extraArgs: []

# If you list namespaces, the controllers work in those alone, and get no cluster-wide rights.
# Include the namespace of the ingress gateway.
namespaces: []

# How each host is exposed. These go into the ConfigMap ior-host-rules, and an edit needs no restart.
# With none, the chart makes no such ConfigMap, and you can keep your own. For example:
#   - hosts: [admin.example.com, "*.internal.example.com"]
#     routers: [private]
#     labels: {router: private}
#     allowlist: [10.0.0.0/8]
hostRules: []

monitoring:
  # Adds a ServiceMonitor and alert rules. They need the Prometheus Operator or,
  # on OpenShift, monitoring for user-defined projects.
  enabled: false
  # More labels for both, if your Prometheus selects them by label.
  labels: {}
