# Every route that has no policy of its own asks for staff sign-in, except on /health.
apiVersion: kuadrant.io/v1
kind: AuthPolicy
metadata: { name: staff, namespace: infra }
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: Gateway, name: edge }
  defaults:
    when:
      - predicate: request.url_path != '/health'
    rules:
      authentication:
        sso:
          jwt: { issuerUrl: "https://sso.books.example" }
---
# The catalog asks for an API key instead, and tells the rate limits whose it is.
apiVersion: kuadrant.io/v1
kind: AuthPolicy
metadata: { name: members, namespace: books }
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: HTTPRoute, name: catalog }
  defaults:
    strategy: merge
    rules:
      authentication:
        keys:
          apiKey: { selector: { matchLabels: { tier: member } } }
          credentials: { authorizationHeader: { prefix: KEY } }
      response:
        success:
          filters:
            identity:
              json: { properties: { userid: { expression: auth.identity.metadata.name } } }
---
# Its second rule also requires a librarian.
apiVersion: kuadrant.io/v1
kind: AuthPolicy
metadata: { name: librarians, namespace: books }
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: HTTPRoute, name: catalog, sectionName: rule-2 }
  rules:
    authorization:
      librarians:
        patternMatching:
          patterns:
            - predicate: auth.identity.metadata.labels.role == 'librarian'
