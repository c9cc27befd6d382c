# The bookinfo Gateway, as Argo CD deploys it for the application "book".
apiVersion: networking.istio.io/v1beta1
kind: Gateway
metadata:
  name: bookinfo-gateway
  namespace: bookinfo
  labels:
    app.kubernetes.io/instance: book
    team: books
    tier: web
spec:
  selector:
    istio: ingressgateway
  servers:
  - hosts: ["*"]
    port: {name: http, number: 80, protocol: HTTP}
