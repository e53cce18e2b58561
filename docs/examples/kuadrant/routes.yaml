apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: edge, namespace: infra }
spec:
  gatewayClassName: istio
  listeners:
    - name: http
      port: 80
      protocol: HTTP
      hostname: "*.books.example"
      allowedRoutes: { namespaces: { from: All } }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: catalog, namespace: books }
spec:
  parentRefs: [{ name: edge, namespace: infra }]
  hostnames: [api.books.example]
  rules:
    - matches: [{ path: { value: /titles }, method: GET }]
      backendRefs: [{ name: catalog, port: 80 }]
    - matches: [{ path: { value: /stock }, method: POST }]
      backendRefs: [{ name: catalog, port: 80 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: reports, namespace: books }
spec:
  parentRefs: [{ name: edge, namespace: infra }]
  hostnames: [reports.books.example]
  rules:
    - backendRefs: [{ name: reports, port: 80 }]
