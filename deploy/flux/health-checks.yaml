# A patch for a Flux Kustomization that has `wait: true`, for Flux 2.5 or later. It judges the condition
# maistra.io/RoutesReady as ../argocd/health.lua does. Flux waits for a Gateway that asks for Routes and has no such
# condition, so a Gateway outside the controller's scope needs the annotation maistra.io/manageRoute: "false".
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: apps
spec:
  healthCheckExprs:
  - apiVersion: networking.istio.io/v1
    kind: Gateway
    current: >-
      metadata.?annotations[?'maistra.io/manageRoute'].orValue('true').lowerAscii() != 'true' ||
      status.?conditions.orValue([]).exists(c, c.type == 'maistra.io/RoutesReady' &&
      int(c.?observedGeneration.orValue(0)) in [0, metadata.generation] &&
      c.reason in ['Admitted', 'InternalGateway', 'NoHosts', 'NoBackend', 'BackendAmbiguous'])
    failed: >-
      metadata.?annotations[?'maistra.io/manageRoute'].orValue('true').lowerAscii() == 'true' &&
      status.?conditions.orValue([]).exists(c, c.type == 'maistra.io/RoutesReady' &&
      int(c.?observedGeneration.orValue(0)) in [0, metadata.generation] &&
      !(c.reason in ['Admitted', 'InternalGateway', 'NoHosts', 'NoBackend', 'BackendAmbiguous', 'Pending']))
  - apiVersion: gateway.networking.k8s.io/v1
    kind: Gateway
    current: >-
      metadata.?annotations[?'maistra.io/manageRoute'].orValue('false').lowerAscii() != 'true' ||
      status.?conditions.orValue([]).exists(c, c.type == 'maistra.io/RoutesReady' &&
      int(c.?observedGeneration.orValue(0)) in [0, metadata.generation] &&
      c.reason in ['Admitted', 'InternalGateway', 'NoHosts', 'NoBackend', 'BackendAmbiguous'])
    failed: >-
      metadata.?annotations[?'maistra.io/manageRoute'].orValue('false').lowerAscii() == 'true' &&
      status.?conditions.orValue([]).exists(c, c.type == 'maistra.io/RoutesReady' &&
      int(c.?observedGeneration.orValue(0)) in [0, metadata.generation] &&
      !(c.reason in ['Admitted', 'InternalGateway', 'NoHosts', 'NoBackend', 'BackendAmbiguous', 'Pending']))
