# The store of a host's additions, format 2, with every field. Each later release must read it.
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: ior-system
  name: ior-hosts-istio-system-shop-8ca476012dfee3d1-95
  labels:
    maistra.io/ior-store: "2"
data:
  hosts.json: |
    {"routeNamespace": "istio-system", "gatewayNamespace": "shop", "entries": [{
      "host": "shop.example.com", "route": "shop-web-951623a26f8b3388", "gateway": "web", "generator": "ior",
      "gone": "2026-01-01T00:00:00Z",
      "labels": {"router": "private"},
      "annotations": {"haproxy.router.openshift.io/ip_whitelist": "10.0.0.0/8"},
      "termination": "reencrypt", "insecure": "Redirect", "destinationCA": "CA", "externalCertificate": "shop-tls", "hasKey": true,
      "path": "/api", "httpHeaders": {"actions":{"response":[{"name":"Server","action":{"type":"Delete"}}]}},
      "keptLabels": {"zone": "dmz"},
      "keptAnnotations": {"haproxy.router.openshift.io/ip_allowlist": "10.0.0.0/8"},
      "guards": ["zone"], "frozen": true,
      "ruleGuards": {"tier": "inner"}
    }]}
