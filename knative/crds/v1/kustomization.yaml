apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - kuadrant.io_authpolicies.yaml
  - kuadrant.io_ratelimitpolicies.yaml
