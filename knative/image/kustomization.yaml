# The one place that names images: ours, from knative/Dockerfile, and the adapter of the cluster's own Knative Eventing,
# which watches Gateways for auth-policy. docs/install.md says how to fill them in.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
images:
  - name: meshwright
    newName: meshwright
    newTag: 0.2.0
  - name: apiserver-receive-adapter
    newName: apiserver-receive-adapter
