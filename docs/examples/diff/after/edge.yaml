# The back office, which staff reach through a gateway.
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: { name: istio }
spec: { controllerName: istio.io/gateway-controller }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: edge, namespace: edge }
spec:
  gatewayClassName: istio
  listeners: [{ name: https, port: 443, protocol: HTTPS, tls: { certificateRefs: [{ name: example }] } }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: office, namespace: edge }
spec:
  parentRefs: [{ name: edge }]
  hostnames: [api.example.com]
  rules:
    - matches: [{ path: { value: /admin } }]
    - matches: [{ path: { value: /reports } }]
---
apiVersion: kuadrant.io/v1beta2
kind: AuthPolicy
metadata: { name: staff, namespace: edge }
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: HTTPRoute, name: office }
  routeSelectors: [{ matches: [{ path: { value: /reports } }] }]
  rules:
    authentication:
      sso: { jwt: { issuerUrl: "https://login.example.com" } }
