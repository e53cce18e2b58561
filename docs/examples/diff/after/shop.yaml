# A shop's API, which only the storefront may reach.
apiVersion: apps/v1
kind: Deployment
metadata: { name: api, namespace: shop }
spec:
  selector: { matchLabels: { app: api } }
  template:
    metadata: { labels: { app: api } }
    spec:
      serviceAccountName: api
      containers: [{ name: api, image: example.com/shop/api, ports: [{ containerPort: 8080 }] }]
---
apiVersion: specs.smi-spec.io/v1alpha4
kind: HTTPRouteGroup
metadata: { name: orders, namespace: shop }
spec:
  matches:
    - { name: orders, pathRegex: /orders/.*, methods: [GET, POST, DELETE] }
---
apiVersion: access.smi-spec.io/v1alpha3
kind: TrafficTarget
metadata: { name: api, namespace: shop }
spec:
  destination: { kind: ServiceAccount, name: api }
  sources: [{ kind: ServiceAccount, name: web }]
  rules: [{ kind: HTTPRouteGroup, name: orders }]
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels: { access.smi-spec.io/default-deny: "true" }
