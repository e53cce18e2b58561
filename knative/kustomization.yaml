# Every function. Each creates those of its own CRDs that the cluster lacks.
# docs/install-options.md describes each component.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - functions
# components:
#   - components/cert-manager
#   - components/rate-limits
