apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: ior
  labels: {app.kubernetes.io/name: ior}
spec:
  groups:
  - name: ior
    rules:
    # Prometheus names the job after the Service. Change the namespace here if
    # you deploy to another.
    - alert: IORDown
      expr: absent(up{job="ior-metrics", namespace="ior-system"} == 1)
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: No replica of ior can be scraped.
        description: Existing Routes still serve, but may not follow their Gateways and Ingresses. Check the ior Pods.
    - alert: IORNoLeader
      expr: max by (namespace, controller) (ior_leader) == 0
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: A controller has no leader, so it writes no Route.
        description: No replica leads the {{ $labels.controller }} controller. Check the Pods' readiness, their logs and the Lease.
    # ior run exits on an invalid policy, so this fires only where the rule also
    # sees istiod's metrics. On OpenShift, copy it to istiod's namespace.
    - alert: IORPolicyInvalid
      expr: min by (namespace) (ior_policy_valid) == 0
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: The policy is invalid, so no Route is written.
        description: Correct copyLabels or copyAnnotations. The log of istiod in {{ $labels.namespace }} names the mistake.
    # A refused write is retried at least every 5 minutes. Here and in the next
    # rule, "for" is longer than the range, so that one burst raises no alert.
    - alert: IORRouteWritesFailing
      expr: sum by (namespace, controller, result) (increase(ior_route_writes_total{result=~"refused|error"}[10m])) > 0
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: Writes to Routes keep failing.
        description: >-
          Writes of the {{ $labels.controller }} controller keep ending as "{{ $labels.result }}".
          Run "oc get events -A --field-selector source=ior" for the cause.
    - alert: IORRoutesContested
      expr: sum by (namespace, controller) (increase(ior_route_repairs_total[15m])) > 2
      for: 20m
      labels: {severity: warning}
      annotations:
        summary: Something else keeps changing or deleting Routes.
        description: >-
          The {{ $labels.controller }} controller keeps repairing Routes. Stop the other writer,
          which is usually stock IOR or a tool that prunes.
    # The rest ignore standby replicas, whose gauges say nothing of the present.
    - alert: IORQueueBacklog
      expr: max by (namespace, controller) (ior_queue_depth unless ior_leader == 0) > 0
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: A controller's queue has not been empty for 15 minutes.
        description: The {{ $labels.controller }} controller has {{ $value }} objects waiting. Check the API server's latency and admission webhooks.
    - alert: IORRoutesNotAdmitted
      expr: max by (namespace, controller) (ior_routes_not_admitted unless ior_leader == 0) > 0
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: A router rejects Routes.
        description: >-
          Routers reject {{ $value }} Routes of the {{ $labels.controller }} controller.
          Run "oc get events -A --field-selector reason=RouteNotAdmitted", and "ior explain" for the host.
    - alert: IORRouteLabelsStale
      expr: max by (namespace, controller) (ior_routes_stale_labels unless ior_leader == 0) > 0
      for: 1h
      labels: {severity: info}
      annotations:
        summary: Routes have other labels than their Ingresses, and may be on the wrong router.
        description: >-
          {{ $value }} Routes differ from an Ingress that has not opted in. Annotate the Ingress with
          route.openshift.io/reconcile-labels=true to make them follow.
