# Both controllers, in all namespaces.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../base
- bindings.yaml
components:
- ../components/routers
