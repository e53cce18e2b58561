# Sweeps every ten minutes, so that the Knative Services stop in between. A lost event is then repaired that much later.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: PingSource
      labelSelector: app.kubernetes.io/part-of=meshwright
    patch: |
      - op: replace
        path: /spec/schedule
        value: "*/10 * * * *"
