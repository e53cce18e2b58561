# Scraping and alerts, for the Prometheus Operator. docs/monitoring.md explains each alert.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - pod-monitors.yaml
  - alerts.yaml
