# The shop's workloads, as bare Pods. Each is labelled with its account, which is what the policies select.
apiVersion: v1
kind: Pod
metadata: { name: storefront, namespace: shop }
spec:
  serviceAccountName: storefront
  containers: [{ name: storefront, image: example.com/shop/storefront }]
---
apiVersion: v1
kind: Pod
metadata: { name: catalog, namespace: shop }
spec:
  serviceAccountName: catalog
  containers: [{ name: catalog, image: example.com/shop/catalog }]
---
apiVersion: v1
kind: Pod
metadata: { name: cart, namespace: shop }
spec:
  serviceAccountName: cart
  containers: [{ name: cart, image: example.com/shop/cart }]
---
apiVersion: v1
kind: Pod
metadata: { name: database, namespace: shop }
spec:
  serviceAccountName: database
  containers: [{ name: database, image: example.com/shop/database }]
