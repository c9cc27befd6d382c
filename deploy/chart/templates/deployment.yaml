apiVersion: apps/v1
kind: Deployment
metadata:
  name: ior
  namespace: {{ toJson .Release.Namespace }}
  labels: {app.kubernetes.io/name: ior}
spec:
  replicas: {{ int .Values.replicas }}
  selector:
    matchLabels: {app.kubernetes.io/name: ior}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ior}
    spec:
      serviceAccountName: ior
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with index $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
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
        {{- $image := .Values.image.repository }}
        {{- with .Values.image.tag }}{{ $image = print $image ":" . }}{{ end }}
        {{- with .Values.image.digest }}{{ $image = print $image "@" . }}{{ end }}
        image: {{ toJson $image }}
        {{- with .Values.image.pullPolicy }}
        imagePullPolicy: {{ toJson . }}
        {{- end }}
        args:
        - run
        - --leader-elect-namespace=$(POD_NAMESPACE)
        {{- with .Values.namespaces }}
        - {{ print "--namespaces=" (join "," .) | toJson }}
        {{- end }}
        {{- /* The kubelet would expand $(NAME), and reads $$ as $. */}}
        {{- range .Values.extraArgs }}
        - {{ replace "$" "$$" . | toJson }}
        {{- end }}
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
        {{- with .Values.resources }}
        resources: {{ toJson . }}
        {{- end }}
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
  namespace: {{ toJson .Release.Namespace }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: ior}
---
apiVersion: v1
kind: Service
metadata:
  name: ior-metrics
  namespace: {{ toJson .Release.Namespace }}
  labels: {app.kubernetes.io/name: ior}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: ior}
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
