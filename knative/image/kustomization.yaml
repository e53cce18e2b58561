# The one place that names images: ours, from knative/Dockerfile, and the adapter of Knative Eventing, for the kinds
# that no ApiServerSource can watch. The second needs changing only for a mirror.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
images:
  - name: meshwright
    newName: meshwright
    newTag: 0.2.0
  - name: apiserver-receive-adapter
    newName: gcr.io/knative-releases/knative.dev/eventing/cmd/apiserver_receive_adapter
    newTag: v1.22.2
