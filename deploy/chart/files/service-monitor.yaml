apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: ior
  labels: {app.kubernetes.io/name: ior}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: ior}
  endpoints:
  - {port: metrics, path: /metrics, interval: 30s}
