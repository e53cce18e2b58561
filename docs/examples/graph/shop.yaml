# A shop behind a gateway. Its API asks for sign-in and alone may reach the database. Its admin console was forgotten.
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: edge, namespace: infra }
spec:
  gatewayClassName: istio
  listeners:
    - { name: http, port: 80, protocol: HTTP, hostname: "*.shop.example", allowedRoutes: { namespaces: { from: All } } }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: api, namespace: shop }
spec:
  parentRefs: [{ name: edge, namespace: infra }]
  hostnames: [api.shop.example]
  rules: [{ backendRefs: [{ name: api, port: 8080 }] }]
---
apiVersion: kuadrant.io/v1beta2
kind: AuthPolicy
metadata: { name: customers, namespace: shop }
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: HTTPRoute, name: api }
  rules:
    authentication:
      sso: { jwt: { issuerUrl: "https://sso.shop.example" } }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: admin, namespace: office }
spec:
  parentRefs: [{ name: edge, namespace: infra }]
  hostnames: [admin.shop.example]
  rules: [{ backendRefs: [{ name: admin, port: 8080 }] }]
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels: { access.smi-spec.io/default-deny: "true" }
---
apiVersion: specs.smi-spec.io/v1alpha4
kind: HTTPRouteGroup
metadata: { name: orders, namespace: shop }
spec:
  matches: [{ name: orders, pathRegex: "/orders(/.*)?$", methods: [GET, POST] }]
---
apiVersion: access.smi-spec.io/v1alpha3
kind: TrafficTarget
metadata: { name: api, namespace: shop }
spec:
  destination: { kind: ServiceAccount, name: api }
  sources: [{ kind: ServiceAccount, name: edge-istio, namespace: infra }]
  rules: [{ kind: HTTPRouteGroup, name: orders }]
---
apiVersion: specs.smi-spec.io/v1alpha4
kind: TCPRoute
metadata: { name: postgres, namespace: shop }
spec:
  matches: { ports: [5432] }
---
apiVersion: access.smi-spec.io/v1alpha3
kind: TrafficTarget
metadata: { name: db, namespace: shop }
spec:
  destination: { kind: ServiceAccount, name: db }
  sources: [{ kind: ServiceAccount, name: api }]
  rules: [{ kind: TCPRoute, name: postgres }]
