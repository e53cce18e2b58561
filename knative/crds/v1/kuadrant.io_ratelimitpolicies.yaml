apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ratelimitpolicies.kuadrant.io
  labels:
    gateway.networking.k8s.io/policy: inherited
spec:
  group: kuadrant.io
  scope: Namespaced
  names:
    kind: RateLimitPolicy
    listKind: RateLimitPolicyList
    plural: ratelimitpolicies
    singular: ratelimitpolicy
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Kind
          type: string
          jsonPath: .spec.targetRef.kind
        - name: Target
          type: string
          jsonPath: .spec.targetRef.name
        - name: Section
          type: string
          jsonPath: .spec.targetRef.sectionName
        - name: Accepted
          type: string
          jsonPath: .status.conditions[?(@.type=="Accepted")].status
        - name: Enforced
          type: string
          jsonPath: .status.conditions[?(@.type=="Enforced")].status
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: Rate limits for the requests of a Gateway, an HTTPRoute or a GRPCRoute.
          properties:
            spec:
              type: object
              required:
                - targetRef
              x-kubernetes-validations:
                - rule: "(has(self.defaults) ? 1 : 0) + (has(self.overrides) ? 1 : 0) + (has(self.limits) ? 1 : 0) <= 1"
                  message: "only one of these may be given: defaults, overrides, or limits directly in spec"
                - rule: "has(self.overrides) ? has(self.overrides.limits) && size(self.overrides.limits) > 0 : has(self.defaults) ? has(self.defaults.limits) && size(self.defaults.limits) > 0 : has(self.limits) && size(self.limits) > 0"
                  message: at least one limit is needed
              properties:
                targetRef:
                  type: object
                  required:
                    - group
                    - kind
                    - name
                  description: The Gateway or the route that the policy is for, in the policy's own namespace.
                  properties:
                    group:
                      type: string
                      enum:
                        - gateway.networking.k8s.io
                    kind:
                      type: string
                      enum:
                        - Gateway
                        - HTTPRoute
                        - GRPCRoute
                    name:
                      type: string
                      minLength: 1
                      maxLength: 253
                    sectionName:
                      type: string
                      minLength: 1
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      description: A listener or a rule. A rule with no name is rule-N, counted from 1.
                defaults:
                  type: object
                  description: Limits that a more specific policy may replace.
                  properties:
                    strategy:
                      default: atomic
                      type: string
                      enum:
                        - atomic
                        - merge
                      description: Whether the block counts as a whole, or is merged with the policies below it part by part.
                    when:
                      type: array
                      description: CEL conditions, all of which must hold.
                      items:
                        type: object
                        required:
                          - predicate
                        properties:
                          predicate:
                            type: string
                            minLength: 1
                    limits:
                      type: object
                      additionalProperties:
                        type: object
                        properties:
                          when:
                            type: array
                            description: CEL conditions, all of which must hold.
                            items:
                              type: object
                              required:
                                - predicate
                              properties:
                                predicate:
                                  type: string
                                  minLength: 1
                          counters:
                            type: array
                            description: CEL values. Each combination of them is counted apart.
                            items:
                              type: object
                              required:
                                - expression
                              properties:
                                expression:
                                  type: string
                                  minLength: 1
                          rates:
                            type: array
                            description: All of these are enforced.
                            items:
                              type: object
                              required:
                                - limit
                                - window
                              properties:
                                limit:
                                  type: integer
                                window:
                                  type: string
                                  pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                                  description: Such as 10s or 1h30m.
                overrides:
                  type: object
                  description: Limits that no more specific policy can replace.
                  properties:
                    strategy:
                      default: atomic
                      type: string
                      enum:
                        - atomic
                        - merge
                      description: Whether the block counts as a whole, or is merged with the policies below it part by part.
                    when:
                      type: array
                      description: CEL conditions, all of which must hold.
                      items:
                        type: object
                        required:
                          - predicate
                        properties:
                          predicate:
                            type: string
                            minLength: 1
                    limits:
                      type: object
                      additionalProperties:
                        type: object
                        properties:
                          when:
                            type: array
                            description: CEL conditions, all of which must hold.
                            items:
                              type: object
                              required:
                                - predicate
                              properties:
                                predicate:
                                  type: string
                                  minLength: 1
                          counters:
                            type: array
                            description: CEL values. Each combination of them is counted apart.
                            items:
                              type: object
                              required:
                                - expression
                              properties:
                                expression:
                                  type: string
                                  minLength: 1
                          rates:
                            type: array
                            description: All of these are enforced.
                            items:
                              type: object
                              required:
                                - limit
                                - window
                              properties:
                                limit:
                                  type: integer
                                window:
                                  type: string
                                  pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                                  description: Such as 10s or 1h30m.
                when:
                  type: array
                  description: CEL conditions, all of which must hold.
                  items:
                    type: object
                    required:
                      - predicate
                    properties:
                      predicate:
                        type: string
                        minLength: 1
                limits:
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      when:
                        type: array
                        description: CEL conditions, all of which must hold.
                        items:
                          type: object
                          required:
                            - predicate
                          properties:
                            predicate:
                              type: string
                              minLength: 1
                      counters:
                        type: array
                        description: CEL values. Each combination of them is counted apart.
                        items:
                          type: object
                          required:
                            - expression
                          properties:
                            expression:
                              type: string
                              minLength: 1
                      rates:
                        type: array
                        description: All of these are enforced.
                        items:
                          type: object
                          required:
                            - limit
                            - window
                          properties:
                            limit:
                              type: integer
                            window:
                              type: string
                              pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                              description: Such as 10s or 1h30m.
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                  format: int64
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                        maxLength: 316
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                        minLength: 1
                        maxLength: 1024
                      message:
                        type: string
                        maxLength: 32768
                      observedGeneration:
                        type: integer
                        format: int64
                      lastTransitionTime:
                        type: string
                        format: date-time
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
