# One Service Mesh 3 mesh, which has no member roll. See docs/service-mesh-3.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../cluster-wide
# Uncomment these two lines to serve Gateway API's Gateways too.
#components:
#- ../components/gateway-api
patches:
# Give --namespace-selector once for each of the mesh's discoverySelectors. It
# reads Namespaces with the rights of the ior-routers role. Name the namespaces
# of the shared ingress gateways in --gateway-namespaces. They must match a
# selector too.
- target: {kind: Deployment, name: ior}
  patch: |
    - op: add
      path: /spec/template/spec/containers/0/args/-
      value: --namespace-selector=istio-discovery=enabled
    - op: add
      path: /spec/template/spec/containers/0/args/-
      value: --gateway-namespaces=istio-system
