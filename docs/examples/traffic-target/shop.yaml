# A small shop. Its storefront may browse the catalog and keep carts, and only the cart may reach the database.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    access.smi-spec.io/default-deny: "true" # close whatever no target opens
---
apiVersion: specs.smi-spec.io/v1alpha4
kind: HTTPRouteGroup
metadata: { name: shop-api, namespace: shop }
spec:
  matches:
    - { name: browse, pathRegex: "/products(/.*)?$", methods: [GET] }
    - { name: edit-cart, pathRegex: "/carts/[^/]+/items$", methods: [GET, POST, DELETE] }
---
apiVersion: specs.smi-spec.io/v1alpha4
kind: TCPRoute
metadata: { name: postgres, namespace: shop }
spec:
  matches: { ports: [5432] }
---
apiVersion: access.smi-spec.io/v1alpha3
kind: TrafficTarget
metadata: { name: catalog, namespace: shop }
spec:
  destination: { kind: ServiceAccount, name: catalog }
  sources:
    - { kind: ServiceAccount, name: storefront }
    - { kind: ServiceAccount, name: cart }
  rules:
    - { kind: HTTPRouteGroup, name: shop-api, matches: [browse] }
---
apiVersion: access.smi-spec.io/v1alpha3
kind: TrafficTarget
metadata: { name: cart, namespace: shop }
spec:
  destination: { kind: ServiceAccount, name: cart }
  sources:
    - { kind: ServiceAccount, name: storefront }
  rules:
    - { kind: HTTPRouteGroup, name: shop-api, matches: [edit-cart] }
---
apiVersion: access.smi-spec.io/v1alpha3
kind: TrafficTarget
metadata: { name: database, namespace: shop }
spec:
  destination: { kind: ServiceAccount, name: database }
  sources:
    - { kind: ServiceAccount, name: cart }
  rules:
    - { kind: TCPRoute, name: postgres }
