apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clustervalidatepolicies.policy.kcloudlabs.io
spec:
  group: policy.kcloudlabs.io
  scope: Cluster
  names:
    kind: ClusterValidatePolicy
    listKind: ClusterValidatePolicyList
    plural: clustervalidatepolicies
    singular: clustervalidatepolicy
    shortNames:
      - cvp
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
                - validateRules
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
                validateRules:
                  type: array
                  items:
                    type: object
                    properties:
                      targetOperations:
                        description: CREATE, UPDATE, DELETE or *. With none, all.
                        type: array
                        items:
                          type: string
                      template:
                        type: object
                        properties:
                          type:
                            type: string
                          condition:
                            type: object
                            properties:
                              cond:
                                description: Exist, NotExist, Equal, NotEqual, Gt, Gte, Lt, Lte, In or NotIn.
                                type: string
                              dataRef:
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
                              valueProcess:
                                type: object
                                properties:
                                  operation:
                                    type: string
                                  operationWith:
                                    anyOf:
                                      - type: integer
                                      - type: string
                                    x-kubernetes-int-or-string: true
                              affectMode:
                                description: reject denies when the condition holds; allow denies when it does not.
                                type: string
                              message:
                                type: string
                      renderedCue:
                        description: The template as CUE. Written at admission for readers, and never run.
                        type: string
                      cue:
                        type: string
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
