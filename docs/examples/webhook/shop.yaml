apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels: { team: checkout }
---
apiVersion: v1
kind: Pod
metadata: { name: cart, namespace: shop }
spec:
  containers:
    - { name: cart, image: "registry.example.com/cart:1.4" }
