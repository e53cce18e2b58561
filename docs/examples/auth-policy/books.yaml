# A shared gateway that asks for staff sign-in, and one team's API with a policy of its own.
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
      allowedRoutes:
        namespaces: { from: All }
---
apiVersion: kuadrant.io/v1beta2
kind: AuthPolicy
metadata: { name: staff, namespace: infra }
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: Gateway, name: edge }
  rules:
    authentication:
      sso:
        jwt: { issuerUrl: "https://sso.books.example/realms/staff" }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: reports, namespace: books }
spec:
  parentRefs: [{ name: edge, namespace: infra }]
  hostnames: [reports.books.example]
  rules:
    - backendRefs: [{ name: reports, port: 8080 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: catalog, namespace: books }
spec:
  parentRefs: [{ name: edge, namespace: infra }]
  hostnames: [api.books.example]
  rules:
    - matches: [{ method: GET, path: { type: PathPrefix, value: /titles } }]
      backendRefs: [{ name: catalog, port: 8080 }]
    - matches: [{ method: POST, path: { type: PathPrefix, value: /stock } }]
      backendRefs: [{ name: catalog, port: 8080 }]
---
apiVersion: kuadrant.io/v1beta2
kind: AuthPolicy
metadata: { name: members, namespace: books }
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: HTTPRoute, name: catalog }
  rules:
    authentication:
      keys:
        apiKey:
          selector: { matchLabels: { tier: member } }
        credentials:
          authorizationHeader: { prefix: KEY }
    authorization:
      librarians:
        routeSelectors:
          - matches: [{ path: { type: PathPrefix, value: /stock } }]
        patternMatching:
          patterns:
            - { selector: auth.identity.metadata.labels.role, operator: eq, value: librarian }
