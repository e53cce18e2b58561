apiVersion: apps/v1
kind: Deployment
metadata: { name: ledger, namespace: bank }
spec:
  selector: { matchLabels: { app: ledger } }
  template:
    metadata: { labels: { app: ledger } }
    spec:
      serviceAccountName: ledger
      containers: [{ name: main, image: example.com/ledger, ports: [{ containerPort: 8080 }] }]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: ledger, namespace: bank }
spec:
  selector: { matchLabels: { app: ledger } }
  rules:
    - from: [{ source: { principals: [cluster.local/ns/front/sa/teller] } }]
      to: [{ operation: { ports: ["8080"], paths: [/accounts/*] } }]
    - from: [{ source: { namespaces: [audit] } }]
      to: [{ operation: { ports: ["8080"], methods: [GET] } }]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: no-deletes, namespace: bank }
spec:
  action: DENY
  rules:
    - to: [{ operation: { ports: ["8080"], methods: [delete] } }]
