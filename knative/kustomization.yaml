# All four functions. Apply crds/ before this where the cluster lacks them.
# docs/install.md describes each component.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - functions
# components:
#   - components/cert-manager
#   - components/rate-limits
