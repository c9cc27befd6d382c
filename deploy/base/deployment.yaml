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
        - --controllers=gateway,ingress
        - --policy=/etc/ior/policy.yaml
        - --leader-elect-namespace=ior-system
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
        volumeMounts:
        - {name: policy, mountPath: /etc/ior, readOnly: true}
      volumes:
      - name: policy
        configMap: {name: ior-policy}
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
