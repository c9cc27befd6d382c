apiVersion: apps/v1
kind: Deployment
metadata:
  name: ior
  labels: {app.kubernetes.io/name: ior}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: ior}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ior}
    spec:
      serviceAccountName: ior
      # No user or group is named: OpenShift's restricted SCC assigns them.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {app.kubernetes.io/name: ior}
      containers:
      - name: ior
        image: ior
        args:
        - run
        - --leader-elect-namespace=$(POD_NAMESPACE)
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef: {fieldPath: metadata.namespace}
        ports:
        - {name: metrics, containerPort: 8080}
        livenessProbe:
          httpGet: {path: /healthz, port: metrics}
        readinessProbe:
          httpGet: {path: /readyz, port: metrics}
          periodSeconds: 5
        resources:
          requests: {cpu: 50m, memory: 128Mi}
          limits: {memory: 1Gi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ior
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: ior}
---
apiVersion: v1
kind: Service
metadata:
  name: ior-metrics
  labels: {app.kubernetes.io/name: ior}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: ior}
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
