apiVersion: kuadrant.io/v1
kind: RateLimitPolicy
metadata: { name: catalog, namespace: books }
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: HTTPRoute, name: catalog }
  limits:
    per-member:
      rates:
        - { limit: 100, window: 1m }
      counters:
        - expression: auth.identity.userid
    writes:
      rates:
        - { limit: 5, window: 10s }
      when:
        - predicate: request.method == 'POST'
