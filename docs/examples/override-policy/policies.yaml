apiVersion: policy.kcloudlabs.io/v1alpha1
kind: ClusterOverridePolicy
metadata:
  name: defaults
spec:
  resourceSelectors:
    - { apiVersion: apps/v1, kind: Deployment }
  overrideRules:
    - overriders:
        template:
          type: labels
          operation: add
          path: example.com/team
          valueRef:
            from: k8s
            path: metadata.labels.team
            k8s: { apiVersion: v1, kind: Namespace, name: "{{metadata.namespace}}" }
    - overriders:
        template:
          type: resourcesOversell
          operation: add
          resourcesOversell: { cpuFactor: "0.5" }
---
apiVersion: policy.kcloudlabs.io/v1alpha1
kind: OverridePolicy
metadata:
  name: mirror
  namespace: shop
spec:
  resourceSelectors:
    - apiVersion: apps/v1
      kind: Deployment
      labelSelector:
        matchLabels: { tier: front }
  overrideRules:
    - overriders:
        cue: |
          import "strings"

          object: _ @tag(object)
          patches: [
            for index, container in object.spec.template.spec.containers
            if !strings.HasPrefix(container.image, "mirror.example.com/") {
              op:    "replace"
              path:  "/spec/template/spec/containers/\(index)/image"
              value: "mirror.example.com/" + container.image
            },
          ]
---
apiVersion: policy.kcloudlabs.io/v1alpha1
kind: ClusterValidatePolicy
metadata:
  name: keep
spec:
  resourceSelectors:
    - { apiVersion: v1, kind: Namespace }
  validateRules:
    - targetOperations: [DELETE]
      template:
        type: condition
        condition:
          cond: Exist
          dataRef: { from: current, path: metadata.labels.team }
          message: a team still owns this namespace
