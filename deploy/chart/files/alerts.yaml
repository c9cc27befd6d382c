apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: ior
  labels: {app.kubernetes.io/name: ior}
spec:
  groups:
  - name: ior
    rules:
    # Prometheus names the job after the Service.
    - alert: IORDown
      expr: absent(up{job="ior-metrics"} == 1)
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: No replica of ior can be scraped.
        description: Existing Routes still serve, but may not follow their Gateways and Ingresses. Check the ior Pods.
    # A controller whose API is not installed needs no leader, and one that
    # stands by for a mesh still leads.
    - alert: IORNoLeader
      expr: max by (namespace, controller) (ior_leader unless ior_unused == 1) == 0
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: A controller has no leader, so it writes no Route.
        description: No replica leads the {{ $labels.controller }} controller. Check the Pods' readiness, their logs and the Lease.
    # To cover a patched istiod on OpenShift, copy this rule to its namespace.
    - alert: IORPolicyInvalid
      expr: min by (namespace, mesh) (ior_policy_valid) == 0
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: A mesh's policy is invalid.
        description: >-
          The mesh {{ $labels.mesh }} keeps its last valid policy, and gets no writes after a restart.
          Run "oc get events -A --field-selector reason=InvalidPolicy", or read istiod's log, for the mistake.
    - alert: IORHostRulesInvalid
      expr: min by (namespace) (ior_host_rules_valid) == 0
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: The host rules are invalid, or may no longer be read.
        description: >-
          The last valid rules stay, but a replica that restarts will not have them.
          Run "oc -n {{ $labels.namespace }} describe configmap ior-host-rules", or read the log, for the cause.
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
    # Only a leader has ior_warnings.
    - alert: IORStoreFailed
      expr: max by (namespace, controller) (ior_warnings{reason="StoreFailed"}) > 0
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: Guards that were put on Routes cannot be saved, so a restart could lose them.
        description: >-
          The {{ $labels.controller }} controller has {{ $value }} warnings of the reason StoreFailed.
          Run "oc get events -A --field-selector reason=StoreFailed", or read the log, for the cause.
    - alert: IORProtectionInDoubt
      expr: >-
        max by (namespace, controller, reason)
        (ior_warnings{reason=~"ExposureHeld|KeyConflict|CertificateLost|RuleBroken|HostOwned|SideDoor|InvalidAllowlist"}) > 0
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: A host's routers, allowlist or certificate may not be what its team expects.
        description: >-
          The {{ $labels.controller }} controller has {{ $value }} warnings of the reason {{ $labels.reason }}.
          Run "ior plan" to see each, with its remedy.
    # This takes every reason that has no rule of its own, but for the two that a
    # correct install has: an egress gateway, and a mesh whose own IOR is on.
    - alert: IORWarningsStanding
      expr: >-
        max by (namespace, controller, reason) (ior_warnings{reason!~"InternalGateway|BuiltInIORActive",
        reason!~"ExposureHeld|KeyConflict|CertificateLost|RuleBroken|HostOwned|SideDoor|InvalidAllowlist",
        reason!~"StoreFailed|InvalidPolicy|RouteNotAdmitted|RouteContested"}) > 0
      for: 1h
      labels: {severity: info}
      annotations:
        summary: Some Gateways or Ingresses do not have the Routes that they ask for.
        description: >-
          The {{ $labels.controller }} controller has {{ $value }} warnings of the reason {{ $labels.reason }}.
          Run "ior plan" to see each, with its remedy.
    - alert: IORRouteLabelsStale
      expr: max by (namespace, controller) (ior_routes_stale_labels unless ior_leader == 0) > 0
      for: 1h
      labels: {severity: info}
      annotations:
        summary: Routes have other labels than their Ingresses, and may be on the wrong router.
        description: >-
          {{ $value }} Routes differ from an Ingress that has not opted in. Annotate the Ingress with
          route.openshift.io/reconcile-labels=true to make them follow.
