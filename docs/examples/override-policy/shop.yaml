apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    kinitiras.kcloudlabs.io/webhook: enabled
    team: checkout
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  labels:
    kinitiras.kcloudlabs.io/webhook: enabled
    tier: front
spec:
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      containers:
        - name: web
          image: web:1.4
          resources:
            limits: { cpu: 500m }
