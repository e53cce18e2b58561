# Pods are scraped directly. A scrape through a Knative Service would count as traffic, and keep it from stopping.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: meshwright
  namespace: meshwright
  labels:
    app.kubernetes.io/part-of: meshwright
spec:
  selector:
    matchExpressions:
      - { key: meshwright.io/duty, operator: In, values: [events, reviews, registration] }
  podMetricsEndpoints:
    - port: user-port
      interval: 30s
    - port: metrics
      interval: 30s
    - port: https
      interval: 30s
      scheme: https
      # The webhooks have certificates of their own, and a scrape sends no credentials.
      tlsConfig:
        insecureSkipVerify: true
