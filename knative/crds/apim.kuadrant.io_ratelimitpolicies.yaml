apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ratelimitpolicies.apim.kuadrant.io
spec:
  group: apim.kuadrant.io
  scope: Namespaced
  names:
    kind: RateLimitPolicy
    listKind: RateLimitPolicyList
    plural: ratelimitpolicies
    singular: ratelimitpolicy
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          description: Rate limits for the OpenShift Routes that name this policy.
          properties:
            spec:
              type: object
              properties:
                rateLimits:
                  type: array
                  description: How requests are described to Limitador.
                  items:
                    type: object
                    required:
                      - stage
                    properties:
                      stage:
                        type: string
                        enum:
                          - PREAUTH
                          - POSTAUTH
                          - BOTH
                        description: Before authorization, after it, or both.
                      actions:
                        type: array
                        description: Each gives a request one key and value.
                        items:
                          type: object
                          oneOf:
                            - required:
                                - generic_key
                            - required:
                                - metadata
                            - required:
                                - remote_address
                            - required:
                                - request_headers
                          properties:
                            generic_key:
                              type: object
                              required:
                                - descriptor_value
                              description: A fixed value. The key is generic_key unless given.
                              properties:
                                descriptor_key:
                                  type: string
                                descriptor_value:
                                  type: string
                            metadata:
                              type: object
                              required:
                                - descriptor_key
                                - metadata_key
                              description: A value from Envoy's metadata, such as one that the authorizer returned.
                              properties:
                                descriptor_key:
                                  type: string
                                metadata_key:
                                  type: object
                                  required:
                                    - key
                                    - path
                                  properties:
                                    key:
                                      type: string
                                    path:
                                      type: array
                                      items:
                                        type: object
                                        required:
                                          - key
                                        properties:
                                          key:
                                            type: string
                                default_value:
                                  type: string
                                source:
                                  type: string
                                  enum:
                                    - DYNAMIC
                                    - ROUTE_ENTRY
                            remote_address:
                              type: object
                              description: The client's address, under the key remote_address.
                            request_headers:
                              type: object
                              required:
                                - descriptor_key
                                - header_name
                              description: The value of a request header.
                              properties:
                                descriptor_key:
                                  type: string
                                header_name:
                                  type: string
                                skip_if_absent:
                                  type: boolean
                                  description: Always treated as true.
                limits:
                  type: array
                  description: How many of the described requests may pass.
                  items:
                    type: object
                    required:
                      - namespace
                      - max_value
                      - seconds
                      - conditions
                      - variables
                    properties:
                      namespace:
                        type: string
                        description: "The stage that counts: preauth or postauth."
                      max_value:
                        type: integer
                        description: Requests allowed in one window.
                      seconds:
                        type: integer
                        description: The length of the window.
                      conditions:
                        type: array
                        description: Each is key == value or key != value. All must hold.
                        items:
                          type: string
                      variables:
                        type: array
                        description: Keys. Each combination of their values has its own counter.
                        items:
                          type: string
                routes:
                  type: array
                  description: Meant for the routes of a VirtualService. No effect on an OpenShift Route.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                  items:
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        type: string
                      rateLimits:
                        type: array
                        items:
                          type: object
                          required:
                            - stage
                          properties:
                            stage:
                              type: string
                              enum:
                                - PREAUTH
                                - POSTAUTH
                                - BOTH
                              description: Before authorization, after it, or both.
                            actions:
                              type: array
                              description: Each gives a request one key and value.
                              items:
                                type: object
                                oneOf:
                                  - required:
                                      - generic_key
                                  - required:
                                      - metadata
                                  - required:
                                      - remote_address
                                  - required:
                                      - request_headers
                                properties:
                                  generic_key:
                                    type: object
                                    required:
                                      - descriptor_value
                                    description: A fixed value. The key is generic_key unless given.
                                    properties:
                                      descriptor_key:
                                        type: string
                                      descriptor_value:
                                        type: string
                                  metadata:
                                    type: object
                                    required:
                                      - descriptor_key
                                      - metadata_key
                                    description: A value from Envoy's metadata, such as one that the authorizer returned.
                                    properties:
                                      descriptor_key:
                                        type: string
                                      metadata_key:
                                        type: object
                                        required:
                                          - key
                                          - path
                                        properties:
                                          key:
                                            type: string
                                          path:
                                            type: array
                                            items:
                                              type: object
                                              required:
                                                - key
                                              properties:
                                                key:
                                                  type: string
                                      default_value:
                                        type: string
                                      source:
                                        type: string
                                        enum:
                                          - DYNAMIC
                                          - ROUTE_ENTRY
                                  remote_address:
                                    type: object
                                    description: The client's address, under the key remote_address.
                                  request_headers:
                                    type: object
                                    required:
                                      - descriptor_key
                                      - header_name
                                    description: The value of a request header.
                                    properties:
                                      descriptor_key:
                                        type: string
                                      header_name:
                                        type: string
                                      skip_if_absent:
                                        type: boolean
                                        description: Always treated as true.
            status:
              type: object
              description: Not written. Findings are reported as Events.
              properties:
                virtualservices:
                  type: array
                  items:
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        type: string
                      gateways:
                        type: array
                        items:
                          type: object
                          required:
                            - name
                            - namespace
                          properties:
                            name:
                              type: string
                            namespace:
                              type: string
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
