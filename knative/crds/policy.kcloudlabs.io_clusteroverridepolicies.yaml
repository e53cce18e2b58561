apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusteroverridepolicies.policy.kcloudlabs.io
spec:
  group: policy.kcloudlabs.io
  scope: Cluster
  names:
    kind: ClusterOverridePolicy
    listKind: ClusterOverridePolicyList
    plural: clusteroverridepolicies
    singular: clusteroverridepolicy
    shortNames:
      - cop
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required:
                - overrideRules
              properties:
                resourceSelectors:
                  description: The policy applies to objects that match any of these. With none, it applies to every object.
                  type: array
                  items:
                    type: object
                    required:
                      - apiVersion
                      - kind
                    properties:
                      apiVersion:
                        type: string
                      kind:
                        type: string
                      namespace:
                        type: string
                      name:
                        description: When set, the label and field selectors are ignored.
                        type: string
                      labelSelector:
                        type: object
                        properties:
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              required:
                                - key
                                - operator
                              properties:
                                key:
                                  type: string
                                operator:
                                  type: string
                                values:
                                  type: array
                                  items:
                                    type: string
                      fieldSelector:
                        type: object
                        properties:
                          matchFields:
                            type: object
                            additionalProperties:
                              type: string
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              required:
                                - field
                                - operator
                              properties:
                                field:
                                  type: string
                                operator:
                                  type: string
                                value:
                                  type: array
                                  items:
                                    type: string
                overrideRules:
                  type: array
                  items:
                    type: object
                    required:
                      - overriders
                    properties:
                      targetOperations:
                        description: CREATE, UPDATE, DELETE or *. With none, all.
                        type: array
                        items:
                          type: string
                      overriders:
                        type: object
                        properties:
                          template:
                            type: object
                            properties:
                              type:
                                description: annotations, labels, resources, resourcesOversell, tolerations or affinity.
                                type: string
                              operation:
                                type: string
                                enum:
                                  - add
                                  - replace
                                  - remove
                              path:
                                description: The key of the label or annotation.
                                type: string
                              value:
                                type: object
                                properties:
                                  string:
                                    type: string
                                  integer:
                                    type: integer
                                  float:
                                    type: string
                                  boolean:
                                    type: boolean
                                  stringSlice:
                                    type: array
                                    items:
                                      type: string
                                  integerSlice:
                                    type: array
                                    items:
                                      type: integer
                                  floatSlice:
                                    type: array
                                    items:
                                      type: string
                                  stringMap:
                                    type: object
                                    additionalProperties:
                                      type: string
                              valueRef:
                                type: object
                                properties:
                                  from:
                                    description: current, old, owner, k8s or http.
                                    type: string
                                  path:
                                    description: A JSON pointer or a dotted path.
                                    type: string
                                  k8s:
                                    type: object
                                    required:
                                      - apiVersion
                                      - kind
                                    properties:
                                      apiVersion:
                                        type: string
                                      kind:
                                        type: string
                                      namespace:
                                        type: string
                                      name:
                                        description: When set, the label and field selectors are ignored.
                                        type: string
                                      labelSelector:
                                        type: object
                                        properties:
                                          matchLabels:
                                            type: object
                                            additionalProperties:
                                              type: string
                                          matchExpressions:
                                            type: array
                                            items:
                                              type: object
                                              required:
                                                - key
                                                - operator
                                              properties:
                                                key:
                                                  type: string
                                                operator:
                                                  type: string
                                                values:
                                                  type: array
                                                  items:
                                                    type: string
                                      fieldSelector:
                                        type: object
                                        properties:
                                          matchFields:
                                            type: object
                                            additionalProperties:
                                              type: string
                                          matchExpressions:
                                            type: array
                                            items:
                                              type: object
                                              required:
                                                - field
                                                - operator
                                              properties:
                                                field:
                                                  type: string
                                                operator:
                                                  type: string
                                                value:
                                                  type: array
                                                  items:
                                                    type: string
                                  http:
                                    type: object
                                    properties:
                                      url:
                                        type: string
                                      method:
                                        type: string
                                        enum:
                                          - GET
                                          - POST
                                      header:
                                        type: object
                                        additionalProperties:
                                          type: string
                                      params:
                                        type: object
                                        additionalProperties:
                                          type: string
                                      body:
                                        x-kubernetes-preserve-unknown-fields: true
                                      auth:
                                        type: object
                                        properties:
                                          staticToken:
                                            type: string
                                          username:
                                            type: string
                                          password:
                                            type: string
                                          secretRef:
                                            description: A Secret in Meshwright's namespace with the keys username and password, or token.
                                            type: object
                                            required:
                                              - name
                                            properties:
                                              name:
                                                type: string
                                          authUrl:
                                            description: Where the username and password are exchanged for a token.
                                            type: string
                                          expireDuration:
                                            description: A token's lifetime when its issuer states none, such as 1h30m.
                                            type: string
                                          token:
                                            type: string
                                          expireAt:
                                            type: string
                                            format: date-time
                              resources:
                                type: object
                                properties:
                                  requests:
                                    type: object
                                    additionalProperties:
                                      anyOf:
                                        - type: integer
                                        - type: string
                                      x-kubernetes-int-or-string: true
                                  limits:
                                    type: object
                                    additionalProperties:
                                      anyOf:
                                        - type: integer
                                        - type: string
                                      x-kubernetes-int-or-string: true
                              resourcesOversell:
                                type: object
                                properties:
                                  cpuFactor:
                                    type: string
                                  memoryFactor:
                                    type: string
                                  diskFactor:
                                    type: string
                              tolerations:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    key:
                                      type: string
                                    operator:
                                      type: string
                                    value:
                                      type: string
                                    effect:
                                      type: string
                                    tolerationSeconds:
                                      type: integer
                              affinity:
                                type: object
                                properties:
                                  nodeAffinity:
                                    type: object
                                    properties:
                                      requiredDuringSchedulingIgnoredDuringExecution:
                                        type: object
                                        required:
                                          - nodeSelectorTerms
                                        properties:
                                          nodeSelectorTerms:
                                            type: array
                                            items:
                                              type: object
                                              x-kubernetes-preserve-unknown-fields: true
                                      preferredDuringSchedulingIgnoredDuringExecution:
                                        type: array
                                        items:
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                  podAffinity:
                                    type: object
                                    properties:
                                      requiredDuringSchedulingIgnoredDuringExecution:
                                        type: array
                                        items:
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                      preferredDuringSchedulingIgnoredDuringExecution:
                                        type: array
                                        items:
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                  podAntiAffinity:
                                    type: object
                                    properties:
                                      requiredDuringSchedulingIgnoredDuringExecution:
                                        type: array
                                        items:
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                      preferredDuringSchedulingIgnoredDuringExecution:
                                        type: array
                                        items:
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                          renderedCue:
                            description: The template as CUE. Written at admission for readers, and never run.
                            type: string
                          cue:
                            type: string
                          origin:
                            type: array
                            items:
                              type: object
                              properties:
                                type:
                                  type: string
                                operation:
                                  type: string
                                  enum:
                                    - add
                                    - replace
                                    - remove
                                replace:
                                  description: Sets the whole map or list, whatever the operation.
                                  type: boolean
                                containerCount:
                                  description: The index of the container, from 0.
                                  type: integer
                                annotations:
                                  type: object
                                  additionalProperties:
                                    type: string
                                labels:
                                  type: object
                                  additionalProperties:
                                    type: string
                                nodeSelector:
                                  type: object
                                  additionalProperties:
                                    type: string
                                hostNetwork:
                                  type: boolean
                                schedulerName:
                                  type: string
                                affinity:
                                  type: object
                                  properties:
                                    nodeAffinity:
                                      type: object
                                      properties:
                                        requiredDuringSchedulingIgnoredDuringExecution:
                                          type: object
                                          required:
                                            - nodeSelectorTerms
                                          properties:
                                            nodeSelectorTerms:
                                              type: array
                                              items:
                                                type: object
                                                x-kubernetes-preserve-unknown-fields: true
                                        preferredDuringSchedulingIgnoredDuringExecution:
                                          type: array
                                          items:
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                    podAffinity:
                                      type: object
                                      properties:
                                        requiredDuringSchedulingIgnoredDuringExecution:
                                          type: array
                                          items:
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                        preferredDuringSchedulingIgnoredDuringExecution:
                                          type: array
                                          items:
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                    podAntiAffinity:
                                      type: object
                                      properties:
                                        requiredDuringSchedulingIgnoredDuringExecution:
                                          type: array
                                          items:
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                        preferredDuringSchedulingIgnoredDuringExecution:
                                          type: array
                                          items:
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                tolerations:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      value:
                                        type: string
                                      effect:
                                        type: string
                                      tolerationSeconds:
                                        type: integer
                                topologySpreadConstraints:
                                  type: array
                                  items:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                resourceRequirements:
                                  type: object
                                  properties:
                                    requests:
                                      type: object
                                      additionalProperties:
                                        anyOf:
                                          - type: integer
                                          - type: string
                                        x-kubernetes-int-or-string: true
                                    limits:
                                      type: object
                                      additionalProperties:
                                        anyOf:
                                          - type: integer
                                          - type: string
                                        x-kubernetes-int-or-string: true
                                resourcesOversell:
                                  type: object
                                  additionalProperties:
                                    type: object
                                    additionalProperties:
                                      type: string
                          plaintext:
                            type: array
                            items:
                              type: object
                              required:
                                - op
                                - path
                              properties:
                                op:
                                  type: string
                                  enum:
                                    - add
                                    - replace
                                    - remove
                                path:
                                  type: string
                                value:
                                  x-kubernetes-preserve-unknown-fields: true
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
