# Sends the ApiServerSources' events through a Broker, which retries for minutes where a source gives up in seconds.
# List it after the components that add sources. Pings go straight to the functions: the next one is their retry.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - broker.yaml
patches:
  - target:
      kind: ApiServerSource
      labelSelector: app.kubernetes.io/part-of=meshwright
    patch: |
      - op: replace
        path: /spec/sink
        value:
          ref: {apiVersion: eventing.knative.dev/v1, kind: Broker, name: meshwright}
  # Sources share one `source` attribute, and several watch the same kind, so each says whom its events are for.
  - target: { kind: ApiServerSource, labelSelector: meshwright.io/function=traffic-target }
    patch: |
      - {op: add, path: /spec/ceOverrides, value: {extensions: {function: traffic-target}}}
  - target: { kind: ApiServerSource, labelSelector: meshwright.io/function=auth-policy }
    patch: |
      - {op: add, path: /spec/ceOverrides, value: {extensions: {function: auth-policy}}}
  - target: { kind: ApiServerSource, labelSelector: meshwright.io/function=route }
    patch: |
      - {op: add, path: /spec/ceOverrides, value: {extensions: {function: route}}}
  - target: { kind: ApiServerSource, labelSelector: meshwright.io/function=override-policy }
    patch: |
      - {op: add, path: /spec/ceOverrides, value: {extensions: {function: override-policy}}}
