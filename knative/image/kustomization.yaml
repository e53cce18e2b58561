# The one place that names images. docs/install.md says how to fill them in.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
images:
  # Built from knative/Dockerfile.
  - name: meshwright
    newName: meshwright
    newTag: 0.1.0
  # The adapter of the cluster's own Knative Eventing. It watches Gateways for auth-policy.
  - name: apiserver-receive-adapter
    newName: apiserver-receive-adapter
