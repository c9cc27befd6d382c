# The default deployment, and the controller for Gateway API's Gateways too.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../cluster-wide
components:
- ../components/gateway-api
