apiVersion: networking.istio.io/v1beta1
kind: Gateway
metadata:
  name: web
  namespace: shop
  labels: {app.kubernetes.io/instance: shop, cost.example.com/centre: "42", team: sales}
spec:
  selector: {istio: ingressgateway}
  servers:
  - hosts: [shop.example.com]
    port: {name: http, number: 80, protocol: HTTP}
