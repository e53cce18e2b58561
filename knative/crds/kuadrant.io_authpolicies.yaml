apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: authpolicies.kuadrant.io
  labels:
    gateway.networking.k8s.io/policy: direct
spec:
  group: kuadrant.io
  scope: Namespaced
  names:
    kind: AuthPolicy
    listKind: AuthPolicyList
    plural: authpolicies
    singular: authpolicy
  versions:
    - name: v1beta2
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
          description: Authentication and authorization for the requests of an HTTPRoute or a Gateway.
          properties:
            spec:
              type: object
              required:
                - targetRef
              x-kubernetes-validations:
                - rule: self.targetRef.kind != 'Gateway' || !has(self.routeSelectors)
                  message: route selectors not supported when targeting a Gateway
                - rule: self.targetRef.kind != 'Gateway' || !has(self.rules) || !has(self.rules.authentication) || !self.rules.authentication.exists(name, has(self.rules.authentication[name].routeSelectors))
                  message: route selectors not supported when targeting a Gateway
                - rule: self.targetRef.kind != 'Gateway' || !has(self.rules) || !has(self.rules.metadata) || !self.rules.metadata.exists(name, has(self.rules.metadata[name].routeSelectors))
                  message: route selectors not supported when targeting a Gateway
                - rule: self.targetRef.kind != 'Gateway' || !has(self.rules) || !has(self.rules.authorization) || !self.rules.authorization.exists(name, has(self.rules.authorization[name].routeSelectors))
                  message: route selectors not supported when targeting a Gateway
                - rule: self.targetRef.kind != 'Gateway' || !has(self.rules) || !has(self.rules.response) || !has(self.rules.response.success) || !has(self.rules.response.success.headers) || !self.rules.response.success.headers.exists(name, has(self.rules.response.success.headers[name].routeSelectors))
                  message: route selectors not supported when targeting a Gateway
                - rule: self.targetRef.kind != 'Gateway' || !has(self.rules) || !has(self.rules.response) || !has(self.rules.response.success) || !has(self.rules.response.success.dynamicMetadata) || !self.rules.response.success.dynamicMetadata.exists(name, has(self.rules.response.success.dynamicMetadata[name].routeSelectors))
                  message: route selectors not supported when targeting a Gateway
                - rule: self.targetRef.kind != 'Gateway' || !has(self.rules) || !has(self.rules.callbacks) || !self.rules.callbacks.exists(name, has(self.rules.callbacks[name].routeSelectors))
                  message: route selectors not supported when targeting a Gateway
                - rule: self.targetRef.kind != 'Gateway' || !has(self.defaults) || !has(self.defaults.routeSelectors)
                  message: route selectors not supported when targeting a Gateway
                - rule: self.targetRef.kind != 'Gateway' || !has(self.defaults) || !has(self.defaults.rules) || !has(self.defaults.rules.authentication) || !self.defaults.rules.authentication.exists(name, has(self.defaults.rules.authentication[name].routeSelectors))
                  message: route selectors not supported when targeting a Gateway
                - rule: self.targetRef.kind != 'Gateway' || !has(self.defaults) || !has(self.defaults.rules) || !has(self.defaults.rules.metadata) || !self.defaults.rules.metadata.exists(name, has(self.defaults.rules.metadata[name].routeSelectors))
                  message: route selectors not supported when targeting a Gateway
                - rule: self.targetRef.kind != 'Gateway' || !has(self.defaults) || !has(self.defaults.rules) || !has(self.defaults.rules.authorization) || !self.defaults.rules.authorization.exists(name, has(self.defaults.rules.authorization[name].routeSelectors))
                  message: route selectors not supported when targeting a Gateway
                - rule: self.targetRef.kind != 'Gateway' || !has(self.defaults) || !has(self.defaults.rules) || !has(self.defaults.rules.response) || !has(self.defaults.rules.response.success) || !has(self.defaults.rules.response.success.headers) || !self.defaults.rules.response.success.headers.exists(name, has(self.defaults.rules.response.success.headers[name].routeSelectors))
                  message: route selectors not supported when targeting a Gateway
                - rule: self.targetRef.kind != 'Gateway' || !has(self.defaults) || !has(self.defaults.rules) || !has(self.defaults.rules.response) || !has(self.defaults.rules.response.success) || !has(self.defaults.rules.response.success.dynamicMetadata) || !self.defaults.rules.response.success.dynamicMetadata.exists(name, has(self.defaults.rules.response.success.dynamicMetadata[name].routeSelectors))
                  message: route selectors not supported when targeting a Gateway
                - rule: self.targetRef.kind != 'Gateway' || !has(self.defaults) || !has(self.defaults.rules) || !has(self.defaults.rules.callbacks) || !self.defaults.rules.callbacks.exists(name, has(self.defaults.rules.callbacks[name].routeSelectors))
                  message: route selectors not supported when targeting a Gateway
                - rule: self.targetRef.kind != 'Gateway' || !has(self.overrides) || !has(self.overrides.routeSelectors)
                  message: route selectors not supported when targeting a Gateway
                - rule: self.targetRef.kind != 'Gateway' || !has(self.overrides) || !has(self.overrides.rules) || !has(self.overrides.rules.authentication) || !self.overrides.rules.authentication.exists(name, has(self.overrides.rules.authentication[name].routeSelectors))
                  message: route selectors not supported when targeting a Gateway
                - rule: self.targetRef.kind != 'Gateway' || !has(self.overrides) || !has(self.overrides.rules) || !has(self.overrides.rules.metadata) || !self.overrides.rules.metadata.exists(name, has(self.overrides.rules.metadata[name].routeSelectors))
                  message: route selectors not supported when targeting a Gateway
                - rule: self.targetRef.kind != 'Gateway' || !has(self.overrides) || !has(self.overrides.rules) || !has(self.overrides.rules.authorization) || !self.overrides.rules.authorization.exists(name, has(self.overrides.rules.authorization[name].routeSelectors))
                  message: route selectors not supported when targeting a Gateway
                - rule: self.targetRef.kind != 'Gateway' || !has(self.overrides) || !has(self.overrides.rules) || !has(self.overrides.rules.response) || !has(self.overrides.rules.response.success) || !has(self.overrides.rules.response.success.headers) || !self.overrides.rules.response.success.headers.exists(name, has(self.overrides.rules.response.success.headers[name].routeSelectors))
                  message: route selectors not supported when targeting a Gateway
                - rule: self.targetRef.kind != 'Gateway' || !has(self.overrides) || !has(self.overrides.rules) || !has(self.overrides.rules.response) || !has(self.overrides.rules.response.success) || !has(self.overrides.rules.response.success.dynamicMetadata) || !self.overrides.rules.response.success.dynamicMetadata.exists(name, has(self.overrides.rules.response.success.dynamicMetadata[name].routeSelectors))
                  message: route selectors not supported when targeting a Gateway
                - rule: self.targetRef.kind != 'Gateway' || !has(self.overrides) || !has(self.overrides.rules) || !has(self.overrides.rules.callbacks) || !self.overrides.rules.callbacks.exists(name, has(self.overrides.rules.callbacks[name].routeSelectors))
                  message: route selectors not supported when targeting a Gateway
                - rule: "(has(self.defaults) ? 1 : 0) + (has(self.overrides) ? 1 : 0) + (has(self.routeSelectors) || has(self.patterns) || has(self.when) || has(self.rules) ? 1 : 0) <= 1"
                  message: "only one of these may be given: defaults, overrides, or routeSelectors, patterns, when, rules directly in spec"
              properties:
                targetRef:
                  type: object
                  required:
                    - group
                    - kind
                    - name
                  description: The HTTPRoute or Gateway to protect, in the policy's own namespace.
                  properties:
                    group:
                      type: string
                      enum:
                        - gateway.networking.k8s.io
                    kind:
                      type: string
                      enum:
                        - HTTPRoute
                        - Gateway
                    name:
                      type: string
                      minLength: 1
                      maxLength: 253
                    namespace:
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?$
                routeSelectors:
                  maxItems: 15
                  type: array
                  description: Picks whole rules of the target HTTPRoute, by comparing their declared matches with these.
                  items:
                    type: object
                    properties:
                      hostnames:
                        type: array
                        items:
                          type: string
                          minLength: 1
                          maxLength: 253
                          pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      matches:
                        maxItems: 8
                        type: array
                        items:
                          type: object
                          properties:
                            path:
                              default:
                                type: PathPrefix
                                value: /
                              type: object
                              properties:
                                type:
                                  default: PathPrefix
                                  type: string
                                  enum:
                                    - Exact
                                    - PathPrefix
                                    - RegularExpression
                                value:
                                  default: /
                                  type: string
                                  maxLength: 1024
                            method:
                              type: string
                              enum:
                                - GET
                                - HEAD
                                - POST
                                - PUT
                                - DELETE
                                - CONNECT
                                - OPTIONS
                                - TRACE
                                - PATCH
                            headers:
                              maxItems: 16
                              type: array
                              x-kubernetes-list-type: map
                              x-kubernetes-list-map-keys:
                                - name
                              items:
                                type: object
                                required:
                                  - name
                                  - value
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    maxLength: 256
                                    pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                  type:
                                    default: Exact
                                    type: string
                                    enum:
                                      - Exact
                                      - RegularExpression
                                  value:
                                    type: string
                                    minLength: 1
                                    maxLength: 4096
                            queryParams:
                              maxItems: 16
                              type: array
                              x-kubernetes-list-type: map
                              x-kubernetes-list-map-keys:
                                - name
                              items:
                                type: object
                                required:
                                  - name
                                  - value
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    maxLength: 256
                                    pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                  type:
                                    default: Exact
                                    type: string
                                    enum:
                                      - Exact
                                      - RegularExpression
                                  value:
                                    type: string
                                    minLength: 1
                                    maxLength: 1024
                patterns:
                  type: object
                  description: Conditions that patternRef can name.
                  additionalProperties:
                    type: array
                    items:
                      type: object
                      properties:
                        selector:
                          type: string
                        operator:
                          type: string
                          enum:
                            - eq
                            - neq
                            - incl
                            - excl
                            - matches
                        value:
                          type: string
                when:
                  type: array
                  description: The policy applies only to requests that meet all of these.
                  items:
                    type: object
                    properties:
                      selector:
                        type: string
                      operator:
                        type: string
                        enum:
                          - eq
                          - neq
                          - incl
                          - excl
                          - matches
                      value:
                        type: string
                      patternRef:
                        type: string
                      all:
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      any:
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                rules:
                  type: object
                  properties:
                    authentication:
                      type: object
                      description: Ways to prove an identity. One must succeed; none means anonymous.
                      maxProperties: 14
                      additionalProperties:
                        type: object
                        properties:
                          apiKey:
                            type: object
                            required:
                              - selector
                            properties:
                              selector:
                                type: object
                                x-kubernetes-map-type: atomic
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
                              allNamespaces:
                                default: false
                                type: boolean
                          jwt:
                            type: object
                            properties:
                              issuerUrl:
                                type: string
                              ttl:
                                type: integer
                          oauth2Introspection:
                            type: object
                            required:
                              - endpoint
                              - credentialsRef
                            properties:
                              endpoint:
                                type: string
                              tokenTypeHint:
                                type: string
                              credentialsRef:
                                type: object
                                x-kubernetes-map-type: atomic
                                properties:
                                  name:
                                    type: string
                          kubernetesTokenReview:
                            type: object
                            properties:
                              audiences:
                                type: array
                                items:
                                  type: string
                          x509:
                            type: object
                            required:
                              - selector
                            properties:
                              selector:
                                type: object
                                x-kubernetes-map-type: atomic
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
                              allNamespaces:
                                default: false
                                type: boolean
                          plain:
                            type: object
                            required:
                              - selector
                            properties:
                              selector:
                                type: string
                          anonymous:
                            type: object
                          credentials:
                            type: object
                            properties:
                              authorizationHeader:
                                type: object
                                properties:
                                  prefix:
                                    type: string
                              customHeader:
                                type: object
                                required:
                                  - name
                                properties:
                                  name:
                                    type: string
                              queryString:
                                type: object
                                required:
                                  - name
                                properties:
                                  name:
                                    type: string
                              cookie:
                                type: object
                                required:
                                  - name
                                properties:
                                  name:
                                    type: string
                          defaults:
                            type: object
                            additionalProperties:
                              type: object
                              properties:
                                selector:
                                  type: string
                                value:
                                  x-kubernetes-preserve-unknown-fields: true
                          overrides:
                            type: object
                            additionalProperties:
                              type: object
                              properties:
                                selector:
                                  type: string
                                value:
                                  x-kubernetes-preserve-unknown-fields: true
                          when:
                            type: array
                            items:
                              type: object
                              properties:
                                selector:
                                  type: string
                                operator:
                                  type: string
                                  enum:
                                    - eq
                                    - neq
                                    - incl
                                    - excl
                                    - matches
                                value:
                                  type: string
                                patternRef:
                                  type: string
                                all:
                                  type: array
                                  items:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                any:
                                  type: array
                                  items:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                          routeSelectors:
                            maxItems: 15
                            type: array
                            description: Picks whole rules of the target HTTPRoute, by comparing their declared matches with these.
                            items:
                              type: object
                              properties:
                                hostnames:
                                  type: array
                                  items:
                                    type: string
                                    minLength: 1
                                    maxLength: 253
                                    pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                matches:
                                  maxItems: 8
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      path:
                                        default:
                                          type: PathPrefix
                                          value: /
                                        type: object
                                        properties:
                                          type:
                                            default: PathPrefix
                                            type: string
                                            enum:
                                              - Exact
                                              - PathPrefix
                                              - RegularExpression
                                          value:
                                            default: /
                                            type: string
                                            maxLength: 1024
                                      method:
                                        type: string
                                        enum:
                                          - GET
                                          - HEAD
                                          - POST
                                          - PUT
                                          - DELETE
                                          - CONNECT
                                          - OPTIONS
                                          - TRACE
                                          - PATCH
                                      headers:
                                        maxItems: 16
                                        type: array
                                        x-kubernetes-list-type: map
                                        x-kubernetes-list-map-keys:
                                          - name
                                        items:
                                          type: object
                                          required:
                                            - name
                                            - value
                                          properties:
                                            name:
                                              type: string
                                              minLength: 1
                                              maxLength: 256
                                              pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                            type:
                                              default: Exact
                                              type: string
                                              enum:
                                                - Exact
                                                - RegularExpression
                                            value:
                                              type: string
                                              minLength: 1
                                              maxLength: 4096
                                      queryParams:
                                        maxItems: 16
                                        type: array
                                        x-kubernetes-list-type: map
                                        x-kubernetes-list-map-keys:
                                          - name
                                        items:
                                          type: object
                                          required:
                                            - name
                                            - value
                                          properties:
                                            name:
                                              type: string
                                              minLength: 1
                                              maxLength: 256
                                              pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                            type:
                                              default: Exact
                                              type: string
                                              enum:
                                                - Exact
                                                - RegularExpression
                                            value:
                                              type: string
                                              minLength: 1
                                              maxLength: 1024
                          priority:
                            default: 0
                            type: integer
                          metrics:
                            default: false
                            type: boolean
                          cache:
                            type: object
                            required:
                              - key
                            properties:
                              key:
                                type: object
                                properties:
                                  selector:
                                    type: string
                                  value:
                                    x-kubernetes-preserve-unknown-fields: true
                              ttl:
                                default: 60
                                type: integer
                    metadata:
                      type: object
                      description: Data to fetch before authorization.
                      maxProperties: 14
                      additionalProperties:
                        type: object
                        properties:
                          http:
                            type: object
                            required:
                              - url
                            properties:
                              url:
                                type: string
                              method:
                                default: GET
                                type: string
                                enum:
                                  - GET
                                  - POST
                                  - PUT
                                  - PATCH
                                  - DELETE
                                  - HEAD
                                  - OPTIONS
                                  - CONNECT
                                  - TRACE
                              contentType:
                                default: application/x-www-form-urlencoded
                                type: string
                                enum:
                                  - application/x-www-form-urlencoded
                                  - application/json
                              body:
                                type: object
                                properties:
                                  selector:
                                    type: string
                                  value:
                                    x-kubernetes-preserve-unknown-fields: true
                              bodyParameters:
                                type: object
                                additionalProperties:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    value:
                                      x-kubernetes-preserve-unknown-fields: true
                              headers:
                                type: object
                                additionalProperties:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    value:
                                      x-kubernetes-preserve-unknown-fields: true
                              credentials:
                                type: object
                                properties:
                                  authorizationHeader:
                                    type: object
                                    properties:
                                      prefix:
                                        type: string
                                  customHeader:
                                    type: object
                                    required:
                                      - name
                                    properties:
                                      name:
                                        type: string
                                  queryString:
                                    type: object
                                    required:
                                      - name
                                    properties:
                                      name:
                                        type: string
                                  cookie:
                                    type: object
                                    required:
                                      - name
                                    properties:
                                      name:
                                        type: string
                              sharedSecretRef:
                                type: object
                                required:
                                  - name
                                  - key
                                properties:
                                  name:
                                    type: string
                                  key:
                                    type: string
                              oauth2:
                                type: object
                                required:
                                  - tokenUrl
                                  - clientId
                                  - clientSecretRef
                                properties:
                                  tokenUrl:
                                    type: string
                                  clientId:
                                    type: string
                                  clientSecretRef:
                                    type: object
                                    required:
                                      - name
                                      - key
                                    properties:
                                      name:
                                        type: string
                                      key:
                                        type: string
                                  scopes:
                                    type: array
                                    items:
                                      type: string
                                  extraParams:
                                    type: object
                                    additionalProperties:
                                      type: string
                                  cache:
                                    default: true
                                    type: boolean
                          userInfo:
                            type: object
                            required:
                              - identitySource
                            properties:
                              identitySource:
                                type: string
                          uma:
                            type: object
                            required:
                              - endpoint
                              - credentialsRef
                            properties:
                              endpoint:
                                type: string
                              credentialsRef:
                                type: object
                                x-kubernetes-map-type: atomic
                                properties:
                                  name:
                                    type: string
                          when:
                            type: array
                            items:
                              type: object
                              properties:
                                selector:
                                  type: string
                                operator:
                                  type: string
                                  enum:
                                    - eq
                                    - neq
                                    - incl
                                    - excl
                                    - matches
                                value:
                                  type: string
                                patternRef:
                                  type: string
                                all:
                                  type: array
                                  items:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                any:
                                  type: array
                                  items:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                          routeSelectors:
                            maxItems: 15
                            type: array
                            description: Picks whole rules of the target HTTPRoute, by comparing their declared matches with these.
                            items:
                              type: object
                              properties:
                                hostnames:
                                  type: array
                                  items:
                                    type: string
                                    minLength: 1
                                    maxLength: 253
                                    pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                matches:
                                  maxItems: 8
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      path:
                                        default:
                                          type: PathPrefix
                                          value: /
                                        type: object
                                        properties:
                                          type:
                                            default: PathPrefix
                                            type: string
                                            enum:
                                              - Exact
                                              - PathPrefix
                                              - RegularExpression
                                          value:
                                            default: /
                                            type: string
                                            maxLength: 1024
                                      method:
                                        type: string
                                        enum:
                                          - GET
                                          - HEAD
                                          - POST
                                          - PUT
                                          - DELETE
                                          - CONNECT
                                          - OPTIONS
                                          - TRACE
                                          - PATCH
                                      headers:
                                        maxItems: 16
                                        type: array
                                        x-kubernetes-list-type: map
                                        x-kubernetes-list-map-keys:
                                          - name
                                        items:
                                          type: object
                                          required:
                                            - name
                                            - value
                                          properties:
                                            name:
                                              type: string
                                              minLength: 1
                                              maxLength: 256
                                              pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                            type:
                                              default: Exact
                                              type: string
                                              enum:
                                                - Exact
                                                - RegularExpression
                                            value:
                                              type: string
                                              minLength: 1
                                              maxLength: 4096
                                      queryParams:
                                        maxItems: 16
                                        type: array
                                        x-kubernetes-list-type: map
                                        x-kubernetes-list-map-keys:
                                          - name
                                        items:
                                          type: object
                                          required:
                                            - name
                                            - value
                                          properties:
                                            name:
                                              type: string
                                              minLength: 1
                                              maxLength: 256
                                              pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                            type:
                                              default: Exact
                                              type: string
                                              enum:
                                                - Exact
                                                - RegularExpression
                                            value:
                                              type: string
                                              minLength: 1
                                              maxLength: 1024
                          priority:
                            default: 0
                            type: integer
                          metrics:
                            default: false
                            type: boolean
                          cache:
                            type: object
                            required:
                              - key
                            properties:
                              key:
                                type: object
                                properties:
                                  selector:
                                    type: string
                                  value:
                                    x-kubernetes-preserve-unknown-fields: true
                              ttl:
                                default: 60
                                type: integer
                    authorization:
                      type: object
                      description: Checks on the request. All that apply must pass.
                      maxProperties: 14
                      additionalProperties:
                        type: object
                        properties:
                          patternMatching:
                            type: object
                            required:
                              - patterns
                            properties:
                              patterns:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    operator:
                                      type: string
                                      enum:
                                        - eq
                                        - neq
                                        - incl
                                        - excl
                                        - matches
                                    value:
                                      type: string
                                    patternRef:
                                      type: string
                                    all:
                                      type: array
                                      items:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                    any:
                                      type: array
                                      items:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                          opa:
                            type: object
                            properties:
                              rego:
                                type: string
                              externalPolicy:
                                type: object
                                required:
                                  - url
                                properties:
                                  url:
                                    type: string
                                  method:
                                    default: GET
                                    type: string
                                    enum:
                                      - GET
                                      - POST
                                      - PUT
                                      - PATCH
                                      - DELETE
                                      - HEAD
                                      - OPTIONS
                                      - CONNECT
                                      - TRACE
                                  contentType:
                                    default: application/x-www-form-urlencoded
                                    type: string
                                    enum:
                                      - application/x-www-form-urlencoded
                                      - application/json
                                  body:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  bodyParameters:
                                    type: object
                                    additionalProperties:
                                      type: object
                                      properties:
                                        selector:
                                          type: string
                                        value:
                                          x-kubernetes-preserve-unknown-fields: true
                                  headers:
                                    type: object
                                    additionalProperties:
                                      type: object
                                      properties:
                                        selector:
                                          type: string
                                        value:
                                          x-kubernetes-preserve-unknown-fields: true
                                  credentials:
                                    type: object
                                    properties:
                                      authorizationHeader:
                                        type: object
                                        properties:
                                          prefix:
                                            type: string
                                      customHeader:
                                        type: object
                                        required:
                                          - name
                                        properties:
                                          name:
                                            type: string
                                      queryString:
                                        type: object
                                        required:
                                          - name
                                        properties:
                                          name:
                                            type: string
                                      cookie:
                                        type: object
                                        required:
                                          - name
                                        properties:
                                          name:
                                            type: string
                                  sharedSecretRef:
                                    type: object
                                    required:
                                      - name
                                      - key
                                    properties:
                                      name:
                                        type: string
                                      key:
                                        type: string
                                  oauth2:
                                    type: object
                                    required:
                                      - tokenUrl
                                      - clientId
                                      - clientSecretRef
                                    properties:
                                      tokenUrl:
                                        type: string
                                      clientId:
                                        type: string
                                      clientSecretRef:
                                        type: object
                                        required:
                                          - name
                                          - key
                                        properties:
                                          name:
                                            type: string
                                          key:
                                            type: string
                                      scopes:
                                        type: array
                                        items:
                                          type: string
                                      extraParams:
                                        type: object
                                        additionalProperties:
                                          type: string
                                      cache:
                                        default: true
                                        type: boolean
                                  ttl:
                                    type: integer
                              allValues:
                                default: false
                                type: boolean
                          kubernetesSubjectAccessReview:
                            type: object
                            properties:
                              user:
                                type: object
                                properties:
                                  selector:
                                    type: string
                                  value:
                                    x-kubernetes-preserve-unknown-fields: true
                              groups:
                                type: array
                                items:
                                  type: string
                              resourceAttributes:
                                type: object
                                properties:
                                  group:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  resource:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  subresource:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  name:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  namespace:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  verb:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                          spicedb:
                            type: object
                            required:
                              - endpoint
                            properties:
                              endpoint:
                                type: string
                              insecure:
                                type: boolean
                              sharedSecretRef:
                                type: object
                                required:
                                  - name
                                  - key
                                properties:
                                  name:
                                    type: string
                                  key:
                                    type: string
                              subject:
                                type: object
                                properties:
                                  kind:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  name:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                              resource:
                                type: object
                                properties:
                                  kind:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  name:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                              permission:
                                type: object
                                properties:
                                  selector:
                                    type: string
                                  value:
                                    x-kubernetes-preserve-unknown-fields: true
                          when:
                            type: array
                            items:
                              type: object
                              properties:
                                selector:
                                  type: string
                                operator:
                                  type: string
                                  enum:
                                    - eq
                                    - neq
                                    - incl
                                    - excl
                                    - matches
                                value:
                                  type: string
                                patternRef:
                                  type: string
                                all:
                                  type: array
                                  items:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                any:
                                  type: array
                                  items:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                          routeSelectors:
                            maxItems: 15
                            type: array
                            description: Picks whole rules of the target HTTPRoute, by comparing their declared matches with these.
                            items:
                              type: object
                              properties:
                                hostnames:
                                  type: array
                                  items:
                                    type: string
                                    minLength: 1
                                    maxLength: 253
                                    pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                matches:
                                  maxItems: 8
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      path:
                                        default:
                                          type: PathPrefix
                                          value: /
                                        type: object
                                        properties:
                                          type:
                                            default: PathPrefix
                                            type: string
                                            enum:
                                              - Exact
                                              - PathPrefix
                                              - RegularExpression
                                          value:
                                            default: /
                                            type: string
                                            maxLength: 1024
                                      method:
                                        type: string
                                        enum:
                                          - GET
                                          - HEAD
                                          - POST
                                          - PUT
                                          - DELETE
                                          - CONNECT
                                          - OPTIONS
                                          - TRACE
                                          - PATCH
                                      headers:
                                        maxItems: 16
                                        type: array
                                        x-kubernetes-list-type: map
                                        x-kubernetes-list-map-keys:
                                          - name
                                        items:
                                          type: object
                                          required:
                                            - name
                                            - value
                                          properties:
                                            name:
                                              type: string
                                              minLength: 1
                                              maxLength: 256
                                              pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                            type:
                                              default: Exact
                                              type: string
                                              enum:
                                                - Exact
                                                - RegularExpression
                                            value:
                                              type: string
                                              minLength: 1
                                              maxLength: 4096
                                      queryParams:
                                        maxItems: 16
                                        type: array
                                        x-kubernetes-list-type: map
                                        x-kubernetes-list-map-keys:
                                          - name
                                        items:
                                          type: object
                                          required:
                                            - name
                                            - value
                                          properties:
                                            name:
                                              type: string
                                              minLength: 1
                                              maxLength: 256
                                              pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                            type:
                                              default: Exact
                                              type: string
                                              enum:
                                                - Exact
                                                - RegularExpression
                                            value:
                                              type: string
                                              minLength: 1
                                              maxLength: 1024
                          priority:
                            default: 0
                            type: integer
                          metrics:
                            default: false
                            type: boolean
                          cache:
                            type: object
                            required:
                              - key
                            properties:
                              key:
                                type: object
                                properties:
                                  selector:
                                    type: string
                                  value:
                                    x-kubernetes-preserve-unknown-fields: true
                              ttl:
                                default: 60
                                type: integer
                    response:
                      type: object
                      properties:
                        unauthenticated:
                          type: object
                          properties:
                            code:
                              type: integer
                              minimum: 300
                              maximum: 599
                              format: int64
                            message:
                              type: object
                              properties:
                                selector:
                                  type: string
                                value:
                                  x-kubernetes-preserve-unknown-fields: true
                            headers:
                              type: object
                              additionalProperties:
                                type: object
                                properties:
                                  selector:
                                    type: string
                                  value:
                                    x-kubernetes-preserve-unknown-fields: true
                            body:
                              type: object
                              properties:
                                selector:
                                  type: string
                                value:
                                  x-kubernetes-preserve-unknown-fields: true
                        unauthorized:
                          type: object
                          properties:
                            code:
                              type: integer
                              minimum: 300
                              maximum: 599
                              format: int64
                            message:
                              type: object
                              properties:
                                selector:
                                  type: string
                                value:
                                  x-kubernetes-preserve-unknown-fields: true
                            headers:
                              type: object
                              additionalProperties:
                                type: object
                                properties:
                                  selector:
                                    type: string
                                  value:
                                    x-kubernetes-preserve-unknown-fields: true
                            body:
                              type: object
                              properties:
                                selector:
                                  type: string
                                value:
                                  x-kubernetes-preserve-unknown-fields: true
                        success:
                          type: object
                          properties:
                            headers:
                              type: object
                              description: Headers to add to an allowed request.
                              maxProperties: 14
                              additionalProperties:
                                type: object
                                properties:
                                  plain:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  json:
                                    type: object
                                    required:
                                      - properties
                                    properties:
                                      properties:
                                        type: object
                                        additionalProperties:
                                          type: object
                                          properties:
                                            selector:
                                              type: string
                                            value:
                                              x-kubernetes-preserve-unknown-fields: true
                                  wristband:
                                    type: object
                                    required:
                                      - issuer
                                      - signingKeyRefs
                                    properties:
                                      issuer:
                                        type: string
                                      customClaims:
                                        type: object
                                        additionalProperties:
                                          type: object
                                          properties:
                                            selector:
                                              type: string
                                            value:
                                              x-kubernetes-preserve-unknown-fields: true
                                      tokenDuration:
                                        type: integer
                                        format: int64
                                      signingKeyRefs:
                                        type: array
                                        items:
                                          type: object
                                          required:
                                            - name
                                            - algorithm
                                          properties:
                                            name:
                                              type: string
                                            algorithm:
                                              type: string
                                              enum:
                                                - ES256
                                                - ES384
                                                - ES512
                                                - RS256
                                                - RS384
                                                - RS512
                                  key:
                                    type: string
                                  when:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        selector:
                                          type: string
                                        operator:
                                          type: string
                                          enum:
                                            - eq
                                            - neq
                                            - incl
                                            - excl
                                            - matches
                                        value:
                                          type: string
                                        patternRef:
                                          type: string
                                        all:
                                          type: array
                                          items:
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                        any:
                                          type: array
                                          items:
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                  routeSelectors:
                                    maxItems: 15
                                    type: array
                                    description: Picks whole rules of the target HTTPRoute, by comparing their declared matches with these.
                                    items:
                                      type: object
                                      properties:
                                        hostnames:
                                          type: array
                                          items:
                                            type: string
                                            minLength: 1
                                            maxLength: 253
                                            pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        matches:
                                          maxItems: 8
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              path:
                                                default:
                                                  type: PathPrefix
                                                  value: /
                                                type: object
                                                properties:
                                                  type:
                                                    default: PathPrefix
                                                    type: string
                                                    enum:
                                                      - Exact
                                                      - PathPrefix
                                                      - RegularExpression
                                                  value:
                                                    default: /
                                                    type: string
                                                    maxLength: 1024
                                              method:
                                                type: string
                                                enum:
                                                  - GET
                                                  - HEAD
                                                  - POST
                                                  - PUT
                                                  - DELETE
                                                  - CONNECT
                                                  - OPTIONS
                                                  - TRACE
                                                  - PATCH
                                              headers:
                                                maxItems: 16
                                                type: array
                                                x-kubernetes-list-type: map
                                                x-kubernetes-list-map-keys:
                                                  - name
                                                items:
                                                  type: object
                                                  required:
                                                    - name
                                                    - value
                                                  properties:
                                                    name:
                                                      type: string
                                                      minLength: 1
                                                      maxLength: 256
                                                      pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                    type:
                                                      default: Exact
                                                      type: string
                                                      enum:
                                                        - Exact
                                                        - RegularExpression
                                                    value:
                                                      type: string
                                                      minLength: 1
                                                      maxLength: 4096
                                              queryParams:
                                                maxItems: 16
                                                type: array
                                                x-kubernetes-list-type: map
                                                x-kubernetes-list-map-keys:
                                                  - name
                                                items:
                                                  type: object
                                                  required:
                                                    - name
                                                    - value
                                                  properties:
                                                    name:
                                                      type: string
                                                      minLength: 1
                                                      maxLength: 256
                                                      pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                    type:
                                                      default: Exact
                                                      type: string
                                                      enum:
                                                        - Exact
                                                        - RegularExpression
                                                    value:
                                                      type: string
                                                      minLength: 1
                                                      maxLength: 1024
                                  priority:
                                    default: 0
                                    type: integer
                                  metrics:
                                    default: false
                                    type: boolean
                                  cache:
                                    type: object
                                    required:
                                      - key
                                    properties:
                                      key:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      ttl:
                                        default: 60
                                        type: integer
                            dynamicMetadata:
                              type: object
                              description: Envoy metadata to add to an allowed request.
                              maxProperties: 14
                              additionalProperties:
                                type: object
                                properties:
                                  plain:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  json:
                                    type: object
                                    required:
                                      - properties
                                    properties:
                                      properties:
                                        type: object
                                        additionalProperties:
                                          type: object
                                          properties:
                                            selector:
                                              type: string
                                            value:
                                              x-kubernetes-preserve-unknown-fields: true
                                  wristband:
                                    type: object
                                    required:
                                      - issuer
                                      - signingKeyRefs
                                    properties:
                                      issuer:
                                        type: string
                                      customClaims:
                                        type: object
                                        additionalProperties:
                                          type: object
                                          properties:
                                            selector:
                                              type: string
                                            value:
                                              x-kubernetes-preserve-unknown-fields: true
                                      tokenDuration:
                                        type: integer
                                        format: int64
                                      signingKeyRefs:
                                        type: array
                                        items:
                                          type: object
                                          required:
                                            - name
                                            - algorithm
                                          properties:
                                            name:
                                              type: string
                                            algorithm:
                                              type: string
                                              enum:
                                                - ES256
                                                - ES384
                                                - ES512
                                                - RS256
                                                - RS384
                                                - RS512
                                  key:
                                    type: string
                                  when:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        selector:
                                          type: string
                                        operator:
                                          type: string
                                          enum:
                                            - eq
                                            - neq
                                            - incl
                                            - excl
                                            - matches
                                        value:
                                          type: string
                                        patternRef:
                                          type: string
                                        all:
                                          type: array
                                          items:
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                        any:
                                          type: array
                                          items:
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                  routeSelectors:
                                    maxItems: 15
                                    type: array
                                    description: Picks whole rules of the target HTTPRoute, by comparing their declared matches with these.
                                    items:
                                      type: object
                                      properties:
                                        hostnames:
                                          type: array
                                          items:
                                            type: string
                                            minLength: 1
                                            maxLength: 253
                                            pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        matches:
                                          maxItems: 8
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              path:
                                                default:
                                                  type: PathPrefix
                                                  value: /
                                                type: object
                                                properties:
                                                  type:
                                                    default: PathPrefix
                                                    type: string
                                                    enum:
                                                      - Exact
                                                      - PathPrefix
                                                      - RegularExpression
                                                  value:
                                                    default: /
                                                    type: string
                                                    maxLength: 1024
                                              method:
                                                type: string
                                                enum:
                                                  - GET
                                                  - HEAD
                                                  - POST
                                                  - PUT
                                                  - DELETE
                                                  - CONNECT
                                                  - OPTIONS
                                                  - TRACE
                                                  - PATCH
                                              headers:
                                                maxItems: 16
                                                type: array
                                                x-kubernetes-list-type: map
                                                x-kubernetes-list-map-keys:
                                                  - name
                                                items:
                                                  type: object
                                                  required:
                                                    - name
                                                    - value
                                                  properties:
                                                    name:
                                                      type: string
                                                      minLength: 1
                                                      maxLength: 256
                                                      pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                    type:
                                                      default: Exact
                                                      type: string
                                                      enum:
                                                        - Exact
                                                        - RegularExpression
                                                    value:
                                                      type: string
                                                      minLength: 1
                                                      maxLength: 4096
                                              queryParams:
                                                maxItems: 16
                                                type: array
                                                x-kubernetes-list-type: map
                                                x-kubernetes-list-map-keys:
                                                  - name
                                                items:
                                                  type: object
                                                  required:
                                                    - name
                                                    - value
                                                  properties:
                                                    name:
                                                      type: string
                                                      minLength: 1
                                                      maxLength: 256
                                                      pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                    type:
                                                      default: Exact
                                                      type: string
                                                      enum:
                                                        - Exact
                                                        - RegularExpression
                                                    value:
                                                      type: string
                                                      minLength: 1
                                                      maxLength: 1024
                                  priority:
                                    default: 0
                                    type: integer
                                  metrics:
                                    default: false
                                    type: boolean
                                  cache:
                                    type: object
                                    required:
                                      - key
                                    properties:
                                      key:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      ttl:
                                        default: 60
                                        type: integer
                    callbacks:
                      type: object
                      description: Calls to make after the decision.
                      maxProperties: 14
                      additionalProperties:
                        type: object
                        required:
                          - http
                        properties:
                          http:
                            type: object
                            required:
                              - url
                            properties:
                              url:
                                type: string
                              method:
                                default: GET
                                type: string
                                enum:
                                  - GET
                                  - POST
                                  - PUT
                                  - PATCH
                                  - DELETE
                                  - HEAD
                                  - OPTIONS
                                  - CONNECT
                                  - TRACE
                              contentType:
                                default: application/x-www-form-urlencoded
                                type: string
                                enum:
                                  - application/x-www-form-urlencoded
                                  - application/json
                              body:
                                type: object
                                properties:
                                  selector:
                                    type: string
                                  value:
                                    x-kubernetes-preserve-unknown-fields: true
                              bodyParameters:
                                type: object
                                additionalProperties:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    value:
                                      x-kubernetes-preserve-unknown-fields: true
                              headers:
                                type: object
                                additionalProperties:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    value:
                                      x-kubernetes-preserve-unknown-fields: true
                              credentials:
                                type: object
                                properties:
                                  authorizationHeader:
                                    type: object
                                    properties:
                                      prefix:
                                        type: string
                                  customHeader:
                                    type: object
                                    required:
                                      - name
                                    properties:
                                      name:
                                        type: string
                                  queryString:
                                    type: object
                                    required:
                                      - name
                                    properties:
                                      name:
                                        type: string
                                  cookie:
                                    type: object
                                    required:
                                      - name
                                    properties:
                                      name:
                                        type: string
                              sharedSecretRef:
                                type: object
                                required:
                                  - name
                                  - key
                                properties:
                                  name:
                                    type: string
                                  key:
                                    type: string
                              oauth2:
                                type: object
                                required:
                                  - tokenUrl
                                  - clientId
                                  - clientSecretRef
                                properties:
                                  tokenUrl:
                                    type: string
                                  clientId:
                                    type: string
                                  clientSecretRef:
                                    type: object
                                    required:
                                      - name
                                      - key
                                    properties:
                                      name:
                                        type: string
                                      key:
                                        type: string
                                  scopes:
                                    type: array
                                    items:
                                      type: string
                                  extraParams:
                                    type: object
                                    additionalProperties:
                                      type: string
                                  cache:
                                    default: true
                                    type: boolean
                          when:
                            type: array
                            items:
                              type: object
                              properties:
                                selector:
                                  type: string
                                operator:
                                  type: string
                                  enum:
                                    - eq
                                    - neq
                                    - incl
                                    - excl
                                    - matches
                                value:
                                  type: string
                                patternRef:
                                  type: string
                                all:
                                  type: array
                                  items:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                any:
                                  type: array
                                  items:
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                          routeSelectors:
                            maxItems: 15
                            type: array
                            description: Picks whole rules of the target HTTPRoute, by comparing their declared matches with these.
                            items:
                              type: object
                              properties:
                                hostnames:
                                  type: array
                                  items:
                                    type: string
                                    minLength: 1
                                    maxLength: 253
                                    pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                matches:
                                  maxItems: 8
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      path:
                                        default:
                                          type: PathPrefix
                                          value: /
                                        type: object
                                        properties:
                                          type:
                                            default: PathPrefix
                                            type: string
                                            enum:
                                              - Exact
                                              - PathPrefix
                                              - RegularExpression
                                          value:
                                            default: /
                                            type: string
                                            maxLength: 1024
                                      method:
                                        type: string
                                        enum:
                                          - GET
                                          - HEAD
                                          - POST
                                          - PUT
                                          - DELETE
                                          - CONNECT
                                          - OPTIONS
                                          - TRACE
                                          - PATCH
                                      headers:
                                        maxItems: 16
                                        type: array
                                        x-kubernetes-list-type: map
                                        x-kubernetes-list-map-keys:
                                          - name
                                        items:
                                          type: object
                                          required:
                                            - name
                                            - value
                                          properties:
                                            name:
                                              type: string
                                              minLength: 1
                                              maxLength: 256
                                              pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                            type:
                                              default: Exact
                                              type: string
                                              enum:
                                                - Exact
                                                - RegularExpression
                                            value:
                                              type: string
                                              minLength: 1
                                              maxLength: 4096
                                      queryParams:
                                        maxItems: 16
                                        type: array
                                        x-kubernetes-list-type: map
                                        x-kubernetes-list-map-keys:
                                          - name
                                        items:
                                          type: object
                                          required:
                                            - name
                                            - value
                                          properties:
                                            name:
                                              type: string
                                              minLength: 1
                                              maxLength: 256
                                              pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                            type:
                                              default: Exact
                                              type: string
                                              enum:
                                                - Exact
                                                - RegularExpression
                                            value:
                                              type: string
                                              minLength: 1
                                              maxLength: 1024
                          priority:
                            default: 0
                            type: integer
                          metrics:
                            default: false
                            type: boolean
                          cache:
                            type: object
                            required:
                              - key
                            properties:
                              key:
                                type: object
                                properties:
                                  selector:
                                    type: string
                                  value:
                                    x-kubernetes-preserve-unknown-fields: true
                              ttl:
                                default: 60
                                type: integer
                defaults:
                  type: object
                  description: Rules that a route's own policy replaces.
                  properties:
                    routeSelectors:
                      maxItems: 15
                      type: array
                      description: Picks whole rules of the target HTTPRoute, by comparing their declared matches with these.
                      items:
                        type: object
                        properties:
                          hostnames:
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 253
                              pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          matches:
                            maxItems: 8
                            type: array
                            items:
                              type: object
                              properties:
                                path:
                                  default:
                                    type: PathPrefix
                                    value: /
                                  type: object
                                  properties:
                                    type:
                                      default: PathPrefix
                                      type: string
                                      enum:
                                        - Exact
                                        - PathPrefix
                                        - RegularExpression
                                    value:
                                      default: /
                                      type: string
                                      maxLength: 1024
                                method:
                                  type: string
                                  enum:
                                    - GET
                                    - HEAD
                                    - POST
                                    - PUT
                                    - DELETE
                                    - CONNECT
                                    - OPTIONS
                                    - TRACE
                                    - PATCH
                                headers:
                                  maxItems: 16
                                  type: array
                                  x-kubernetes-list-type: map
                                  x-kubernetes-list-map-keys:
                                    - name
                                  items:
                                    type: object
                                    required:
                                      - name
                                      - value
                                    properties:
                                      name:
                                        type: string
                                        minLength: 1
                                        maxLength: 256
                                        pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                      type:
                                        default: Exact
                                        type: string
                                        enum:
                                          - Exact
                                          - RegularExpression
                                      value:
                                        type: string
                                        minLength: 1
                                        maxLength: 4096
                                queryParams:
                                  maxItems: 16
                                  type: array
                                  x-kubernetes-list-type: map
                                  x-kubernetes-list-map-keys:
                                    - name
                                  items:
                                    type: object
                                    required:
                                      - name
                                      - value
                                    properties:
                                      name:
                                        type: string
                                        minLength: 1
                                        maxLength: 256
                                        pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                      type:
                                        default: Exact
                                        type: string
                                        enum:
                                          - Exact
                                          - RegularExpression
                                      value:
                                        type: string
                                        minLength: 1
                                        maxLength: 1024
                    patterns:
                      type: object
                      description: Conditions that patternRef can name.
                      additionalProperties:
                        type: array
                        items:
                          type: object
                          properties:
                            selector:
                              type: string
                            operator:
                              type: string
                              enum:
                                - eq
                                - neq
                                - incl
                                - excl
                                - matches
                            value:
                              type: string
                    when:
                      type: array
                      description: The policy applies only to requests that meet all of these.
                      items:
                        type: object
                        properties:
                          selector:
                            type: string
                          operator:
                            type: string
                            enum:
                              - eq
                              - neq
                              - incl
                              - excl
                              - matches
                          value:
                            type: string
                          patternRef:
                            type: string
                          all:
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          any:
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                    rules:
                      type: object
                      properties:
                        authentication:
                          type: object
                          description: Ways to prove an identity. One must succeed; none means anonymous.
                          maxProperties: 14
                          additionalProperties:
                            type: object
                            properties:
                              apiKey:
                                type: object
                                required:
                                  - selector
                                properties:
                                  selector:
                                    type: object
                                    x-kubernetes-map-type: atomic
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
                                  allNamespaces:
                                    default: false
                                    type: boolean
                              jwt:
                                type: object
                                properties:
                                  issuerUrl:
                                    type: string
                                  ttl:
                                    type: integer
                              oauth2Introspection:
                                type: object
                                required:
                                  - endpoint
                                  - credentialsRef
                                properties:
                                  endpoint:
                                    type: string
                                  tokenTypeHint:
                                    type: string
                                  credentialsRef:
                                    type: object
                                    x-kubernetes-map-type: atomic
                                    properties:
                                      name:
                                        type: string
                              kubernetesTokenReview:
                                type: object
                                properties:
                                  audiences:
                                    type: array
                                    items:
                                      type: string
                              x509:
                                type: object
                                required:
                                  - selector
                                properties:
                                  selector:
                                    type: object
                                    x-kubernetes-map-type: atomic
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
                                  allNamespaces:
                                    default: false
                                    type: boolean
                              plain:
                                type: object
                                required:
                                  - selector
                                properties:
                                  selector:
                                    type: string
                              anonymous:
                                type: object
                              credentials:
                                type: object
                                properties:
                                  authorizationHeader:
                                    type: object
                                    properties:
                                      prefix:
                                        type: string
                                  customHeader:
                                    type: object
                                    required:
                                      - name
                                    properties:
                                      name:
                                        type: string
                                  queryString:
                                    type: object
                                    required:
                                      - name
                                    properties:
                                      name:
                                        type: string
                                  cookie:
                                    type: object
                                    required:
                                      - name
                                    properties:
                                      name:
                                        type: string
                              defaults:
                                type: object
                                additionalProperties:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    value:
                                      x-kubernetes-preserve-unknown-fields: true
                              overrides:
                                type: object
                                additionalProperties:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    value:
                                      x-kubernetes-preserve-unknown-fields: true
                              when:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    operator:
                                      type: string
                                      enum:
                                        - eq
                                        - neq
                                        - incl
                                        - excl
                                        - matches
                                    value:
                                      type: string
                                    patternRef:
                                      type: string
                                    all:
                                      type: array
                                      items:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                    any:
                                      type: array
                                      items:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                              routeSelectors:
                                maxItems: 15
                                type: array
                                description: Picks whole rules of the target HTTPRoute, by comparing their declared matches with these.
                                items:
                                  type: object
                                  properties:
                                    hostnames:
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 253
                                        pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    matches:
                                      maxItems: 8
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          path:
                                            default:
                                              type: PathPrefix
                                              value: /
                                            type: object
                                            properties:
                                              type:
                                                default: PathPrefix
                                                type: string
                                                enum:
                                                  - Exact
                                                  - PathPrefix
                                                  - RegularExpression
                                              value:
                                                default: /
                                                type: string
                                                maxLength: 1024
                                          method:
                                            type: string
                                            enum:
                                              - GET
                                              - HEAD
                                              - POST
                                              - PUT
                                              - DELETE
                                              - CONNECT
                                              - OPTIONS
                                              - TRACE
                                              - PATCH
                                          headers:
                                            maxItems: 16
                                            type: array
                                            x-kubernetes-list-type: map
                                            x-kubernetes-list-map-keys:
                                              - name
                                            items:
                                              type: object
                                              required:
                                                - name
                                                - value
                                              properties:
                                                name:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 256
                                                  pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                type:
                                                  default: Exact
                                                  type: string
                                                  enum:
                                                    - Exact
                                                    - RegularExpression
                                                value:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 4096
                                          queryParams:
                                            maxItems: 16
                                            type: array
                                            x-kubernetes-list-type: map
                                            x-kubernetes-list-map-keys:
                                              - name
                                            items:
                                              type: object
                                              required:
                                                - name
                                                - value
                                              properties:
                                                name:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 256
                                                  pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                type:
                                                  default: Exact
                                                  type: string
                                                  enum:
                                                    - Exact
                                                    - RegularExpression
                                                value:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 1024
                              priority:
                                default: 0
                                type: integer
                              metrics:
                                default: false
                                type: boolean
                              cache:
                                type: object
                                required:
                                  - key
                                properties:
                                  key:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  ttl:
                                    default: 60
                                    type: integer
                        metadata:
                          type: object
                          description: Data to fetch before authorization.
                          maxProperties: 14
                          additionalProperties:
                            type: object
                            properties:
                              http:
                                type: object
                                required:
                                  - url
                                properties:
                                  url:
                                    type: string
                                  method:
                                    default: GET
                                    type: string
                                    enum:
                                      - GET
                                      - POST
                                      - PUT
                                      - PATCH
                                      - DELETE
                                      - HEAD
                                      - OPTIONS
                                      - CONNECT
                                      - TRACE
                                  contentType:
                                    default: application/x-www-form-urlencoded
                                    type: string
                                    enum:
                                      - application/x-www-form-urlencoded
                                      - application/json
                                  body:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  bodyParameters:
                                    type: object
                                    additionalProperties:
                                      type: object
                                      properties:
                                        selector:
                                          type: string
                                        value:
                                          x-kubernetes-preserve-unknown-fields: true
                                  headers:
                                    type: object
                                    additionalProperties:
                                      type: object
                                      properties:
                                        selector:
                                          type: string
                                        value:
                                          x-kubernetes-preserve-unknown-fields: true
                                  credentials:
                                    type: object
                                    properties:
                                      authorizationHeader:
                                        type: object
                                        properties:
                                          prefix:
                                            type: string
                                      customHeader:
                                        type: object
                                        required:
                                          - name
                                        properties:
                                          name:
                                            type: string
                                      queryString:
                                        type: object
                                        required:
                                          - name
                                        properties:
                                          name:
                                            type: string
                                      cookie:
                                        type: object
                                        required:
                                          - name
                                        properties:
                                          name:
                                            type: string
                                  sharedSecretRef:
                                    type: object
                                    required:
                                      - name
                                      - key
                                    properties:
                                      name:
                                        type: string
                                      key:
                                        type: string
                                  oauth2:
                                    type: object
                                    required:
                                      - tokenUrl
                                      - clientId
                                      - clientSecretRef
                                    properties:
                                      tokenUrl:
                                        type: string
                                      clientId:
                                        type: string
                                      clientSecretRef:
                                        type: object
                                        required:
                                          - name
                                          - key
                                        properties:
                                          name:
                                            type: string
                                          key:
                                            type: string
                                      scopes:
                                        type: array
                                        items:
                                          type: string
                                      extraParams:
                                        type: object
                                        additionalProperties:
                                          type: string
                                      cache:
                                        default: true
                                        type: boolean
                              userInfo:
                                type: object
                                required:
                                  - identitySource
                                properties:
                                  identitySource:
                                    type: string
                              uma:
                                type: object
                                required:
                                  - endpoint
                                  - credentialsRef
                                properties:
                                  endpoint:
                                    type: string
                                  credentialsRef:
                                    type: object
                                    x-kubernetes-map-type: atomic
                                    properties:
                                      name:
                                        type: string
                              when:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    operator:
                                      type: string
                                      enum:
                                        - eq
                                        - neq
                                        - incl
                                        - excl
                                        - matches
                                    value:
                                      type: string
                                    patternRef:
                                      type: string
                                    all:
                                      type: array
                                      items:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                    any:
                                      type: array
                                      items:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                              routeSelectors:
                                maxItems: 15
                                type: array
                                description: Picks whole rules of the target HTTPRoute, by comparing their declared matches with these.
                                items:
                                  type: object
                                  properties:
                                    hostnames:
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 253
                                        pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    matches:
                                      maxItems: 8
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          path:
                                            default:
                                              type: PathPrefix
                                              value: /
                                            type: object
                                            properties:
                                              type:
                                                default: PathPrefix
                                                type: string
                                                enum:
                                                  - Exact
                                                  - PathPrefix
                                                  - RegularExpression
                                              value:
                                                default: /
                                                type: string
                                                maxLength: 1024
                                          method:
                                            type: string
                                            enum:
                                              - GET
                                              - HEAD
                                              - POST
                                              - PUT
                                              - DELETE
                                              - CONNECT
                                              - OPTIONS
                                              - TRACE
                                              - PATCH
                                          headers:
                                            maxItems: 16
                                            type: array
                                            x-kubernetes-list-type: map
                                            x-kubernetes-list-map-keys:
                                              - name
                                            items:
                                              type: object
                                              required:
                                                - name
                                                - value
                                              properties:
                                                name:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 256
                                                  pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                type:
                                                  default: Exact
                                                  type: string
                                                  enum:
                                                    - Exact
                                                    - RegularExpression
                                                value:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 4096
                                          queryParams:
                                            maxItems: 16
                                            type: array
                                            x-kubernetes-list-type: map
                                            x-kubernetes-list-map-keys:
                                              - name
                                            items:
                                              type: object
                                              required:
                                                - name
                                                - value
                                              properties:
                                                name:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 256
                                                  pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                type:
                                                  default: Exact
                                                  type: string
                                                  enum:
                                                    - Exact
                                                    - RegularExpression
                                                value:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 1024
                              priority:
                                default: 0
                                type: integer
                              metrics:
                                default: false
                                type: boolean
                              cache:
                                type: object
                                required:
                                  - key
                                properties:
                                  key:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  ttl:
                                    default: 60
                                    type: integer
                        authorization:
                          type: object
                          description: Checks on the request. All that apply must pass.
                          maxProperties: 14
                          additionalProperties:
                            type: object
                            properties:
                              patternMatching:
                                type: object
                                required:
                                  - patterns
                                properties:
                                  patterns:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        selector:
                                          type: string
                                        operator:
                                          type: string
                                          enum:
                                            - eq
                                            - neq
                                            - incl
                                            - excl
                                            - matches
                                        value:
                                          type: string
                                        patternRef:
                                          type: string
                                        all:
                                          type: array
                                          items:
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                        any:
                                          type: array
                                          items:
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                              opa:
                                type: object
                                properties:
                                  rego:
                                    type: string
                                  externalPolicy:
                                    type: object
                                    required:
                                      - url
                                    properties:
                                      url:
                                        type: string
                                      method:
                                        default: GET
                                        type: string
                                        enum:
                                          - GET
                                          - POST
                                          - PUT
                                          - PATCH
                                          - DELETE
                                          - HEAD
                                          - OPTIONS
                                          - CONNECT
                                          - TRACE
                                      contentType:
                                        default: application/x-www-form-urlencoded
                                        type: string
                                        enum:
                                          - application/x-www-form-urlencoded
                                          - application/json
                                      body:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      bodyParameters:
                                        type: object
                                        additionalProperties:
                                          type: object
                                          properties:
                                            selector:
                                              type: string
                                            value:
                                              x-kubernetes-preserve-unknown-fields: true
                                      headers:
                                        type: object
                                        additionalProperties:
                                          type: object
                                          properties:
                                            selector:
                                              type: string
                                            value:
                                              x-kubernetes-preserve-unknown-fields: true
                                      credentials:
                                        type: object
                                        properties:
                                          authorizationHeader:
                                            type: object
                                            properties:
                                              prefix:
                                                type: string
                                          customHeader:
                                            type: object
                                            required:
                                              - name
                                            properties:
                                              name:
                                                type: string
                                          queryString:
                                            type: object
                                            required:
                                              - name
                                            properties:
                                              name:
                                                type: string
                                          cookie:
                                            type: object
                                            required:
                                              - name
                                            properties:
                                              name:
                                                type: string
                                      sharedSecretRef:
                                        type: object
                                        required:
                                          - name
                                          - key
                                        properties:
                                          name:
                                            type: string
                                          key:
                                            type: string
                                      oauth2:
                                        type: object
                                        required:
                                          - tokenUrl
                                          - clientId
                                          - clientSecretRef
                                        properties:
                                          tokenUrl:
                                            type: string
                                          clientId:
                                            type: string
                                          clientSecretRef:
                                            type: object
                                            required:
                                              - name
                                              - key
                                            properties:
                                              name:
                                                type: string
                                              key:
                                                type: string
                                          scopes:
                                            type: array
                                            items:
                                              type: string
                                          extraParams:
                                            type: object
                                            additionalProperties:
                                              type: string
                                          cache:
                                            default: true
                                            type: boolean
                                      ttl:
                                        type: integer
                                  allValues:
                                    default: false
                                    type: boolean
                              kubernetesSubjectAccessReview:
                                type: object
                                properties:
                                  user:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  groups:
                                    type: array
                                    items:
                                      type: string
                                  resourceAttributes:
                                    type: object
                                    properties:
                                      group:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      resource:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      subresource:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      name:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      namespace:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      verb:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                              spicedb:
                                type: object
                                required:
                                  - endpoint
                                properties:
                                  endpoint:
                                    type: string
                                  insecure:
                                    type: boolean
                                  sharedSecretRef:
                                    type: object
                                    required:
                                      - name
                                      - key
                                    properties:
                                      name:
                                        type: string
                                      key:
                                        type: string
                                  subject:
                                    type: object
                                    properties:
                                      kind:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      name:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                  resource:
                                    type: object
                                    properties:
                                      kind:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      name:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                  permission:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                              when:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    operator:
                                      type: string
                                      enum:
                                        - eq
                                        - neq
                                        - incl
                                        - excl
                                        - matches
                                    value:
                                      type: string
                                    patternRef:
                                      type: string
                                    all:
                                      type: array
                                      items:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                    any:
                                      type: array
                                      items:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                              routeSelectors:
                                maxItems: 15
                                type: array
                                description: Picks whole rules of the target HTTPRoute, by comparing their declared matches with these.
                                items:
                                  type: object
                                  properties:
                                    hostnames:
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 253
                                        pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    matches:
                                      maxItems: 8
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          path:
                                            default:
                                              type: PathPrefix
                                              value: /
                                            type: object
                                            properties:
                                              type:
                                                default: PathPrefix
                                                type: string
                                                enum:
                                                  - Exact
                                                  - PathPrefix
                                                  - RegularExpression
                                              value:
                                                default: /
                                                type: string
                                                maxLength: 1024
                                          method:
                                            type: string
                                            enum:
                                              - GET
                                              - HEAD
                                              - POST
                                              - PUT
                                              - DELETE
                                              - CONNECT
                                              - OPTIONS
                                              - TRACE
                                              - PATCH
                                          headers:
                                            maxItems: 16
                                            type: array
                                            x-kubernetes-list-type: map
                                            x-kubernetes-list-map-keys:
                                              - name
                                            items:
                                              type: object
                                              required:
                                                - name
                                                - value
                                              properties:
                                                name:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 256
                                                  pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                type:
                                                  default: Exact
                                                  type: string
                                                  enum:
                                                    - Exact
                                                    - RegularExpression
                                                value:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 4096
                                          queryParams:
                                            maxItems: 16
                                            type: array
                                            x-kubernetes-list-type: map
                                            x-kubernetes-list-map-keys:
                                              - name
                                            items:
                                              type: object
                                              required:
                                                - name
                                                - value
                                              properties:
                                                name:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 256
                                                  pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                type:
                                                  default: Exact
                                                  type: string
                                                  enum:
                                                    - Exact
                                                    - RegularExpression
                                                value:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 1024
                              priority:
                                default: 0
                                type: integer
                              metrics:
                                default: false
                                type: boolean
                              cache:
                                type: object
                                required:
                                  - key
                                properties:
                                  key:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  ttl:
                                    default: 60
                                    type: integer
                        response:
                          type: object
                          properties:
                            unauthenticated:
                              type: object
                              properties:
                                code:
                                  type: integer
                                  minimum: 300
                                  maximum: 599
                                  format: int64
                                message:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    value:
                                      x-kubernetes-preserve-unknown-fields: true
                                headers:
                                  type: object
                                  additionalProperties:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                body:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    value:
                                      x-kubernetes-preserve-unknown-fields: true
                            unauthorized:
                              type: object
                              properties:
                                code:
                                  type: integer
                                  minimum: 300
                                  maximum: 599
                                  format: int64
                                message:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    value:
                                      x-kubernetes-preserve-unknown-fields: true
                                headers:
                                  type: object
                                  additionalProperties:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                body:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    value:
                                      x-kubernetes-preserve-unknown-fields: true
                            success:
                              type: object
                              properties:
                                headers:
                                  type: object
                                  description: Headers to add to an allowed request.
                                  maxProperties: 14
                                  additionalProperties:
                                    type: object
                                    properties:
                                      plain:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      json:
                                        type: object
                                        required:
                                          - properties
                                        properties:
                                          properties:
                                            type: object
                                            additionalProperties:
                                              type: object
                                              properties:
                                                selector:
                                                  type: string
                                                value:
                                                  x-kubernetes-preserve-unknown-fields: true
                                      wristband:
                                        type: object
                                        required:
                                          - issuer
                                          - signingKeyRefs
                                        properties:
                                          issuer:
                                            type: string
                                          customClaims:
                                            type: object
                                            additionalProperties:
                                              type: object
                                              properties:
                                                selector:
                                                  type: string
                                                value:
                                                  x-kubernetes-preserve-unknown-fields: true
                                          tokenDuration:
                                            type: integer
                                            format: int64
                                          signingKeyRefs:
                                            type: array
                                            items:
                                              type: object
                                              required:
                                                - name
                                                - algorithm
                                              properties:
                                                name:
                                                  type: string
                                                algorithm:
                                                  type: string
                                                  enum:
                                                    - ES256
                                                    - ES384
                                                    - ES512
                                                    - RS256
                                                    - RS384
                                                    - RS512
                                      key:
                                        type: string
                                      when:
                                        type: array
                                        items:
                                          type: object
                                          properties:
                                            selector:
                                              type: string
                                            operator:
                                              type: string
                                              enum:
                                                - eq
                                                - neq
                                                - incl
                                                - excl
                                                - matches
                                            value:
                                              type: string
                                            patternRef:
                                              type: string
                                            all:
                                              type: array
                                              items:
                                                type: object
                                                x-kubernetes-preserve-unknown-fields: true
                                            any:
                                              type: array
                                              items:
                                                type: object
                                                x-kubernetes-preserve-unknown-fields: true
                                      routeSelectors:
                                        maxItems: 15
                                        type: array
                                        description: Picks whole rules of the target HTTPRoute, by comparing their declared matches with these.
                                        items:
                                          type: object
                                          properties:
                                            hostnames:
                                              type: array
                                              items:
                                                type: string
                                                minLength: 1
                                                maxLength: 253
                                                pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                            matches:
                                              maxItems: 8
                                              type: array
                                              items:
                                                type: object
                                                properties:
                                                  path:
                                                    default:
                                                      type: PathPrefix
                                                      value: /
                                                    type: object
                                                    properties:
                                                      type:
                                                        default: PathPrefix
                                                        type: string
                                                        enum:
                                                          - Exact
                                                          - PathPrefix
                                                          - RegularExpression
                                                      value:
                                                        default: /
                                                        type: string
                                                        maxLength: 1024
                                                  method:
                                                    type: string
                                                    enum:
                                                      - GET
                                                      - HEAD
                                                      - POST
                                                      - PUT
                                                      - DELETE
                                                      - CONNECT
                                                      - OPTIONS
                                                      - TRACE
                                                      - PATCH
                                                  headers:
                                                    maxItems: 16
                                                    type: array
                                                    x-kubernetes-list-type: map
                                                    x-kubernetes-list-map-keys:
                                                      - name
                                                    items:
                                                      type: object
                                                      required:
                                                        - name
                                                        - value
                                                      properties:
                                                        name:
                                                          type: string
                                                          minLength: 1
                                                          maxLength: 256
                                                          pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                        type:
                                                          default: Exact
                                                          type: string
                                                          enum:
                                                            - Exact
                                                            - RegularExpression
                                                        value:
                                                          type: string
                                                          minLength: 1
                                                          maxLength: 4096
                                                  queryParams:
                                                    maxItems: 16
                                                    type: array
                                                    x-kubernetes-list-type: map
                                                    x-kubernetes-list-map-keys:
                                                      - name
                                                    items:
                                                      type: object
                                                      required:
                                                        - name
                                                        - value
                                                      properties:
                                                        name:
                                                          type: string
                                                          minLength: 1
                                                          maxLength: 256
                                                          pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                        type:
                                                          default: Exact
                                                          type: string
                                                          enum:
                                                            - Exact
                                                            - RegularExpression
                                                        value:
                                                          type: string
                                                          minLength: 1
                                                          maxLength: 1024
                                      priority:
                                        default: 0
                                        type: integer
                                      metrics:
                                        default: false
                                        type: boolean
                                      cache:
                                        type: object
                                        required:
                                          - key
                                        properties:
                                          key:
                                            type: object
                                            properties:
                                              selector:
                                                type: string
                                              value:
                                                x-kubernetes-preserve-unknown-fields: true
                                          ttl:
                                            default: 60
                                            type: integer
                                dynamicMetadata:
                                  type: object
                                  description: Envoy metadata to add to an allowed request.
                                  maxProperties: 14
                                  additionalProperties:
                                    type: object
                                    properties:
                                      plain:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      json:
                                        type: object
                                        required:
                                          - properties
                                        properties:
                                          properties:
                                            type: object
                                            additionalProperties:
                                              type: object
                                              properties:
                                                selector:
                                                  type: string
                                                value:
                                                  x-kubernetes-preserve-unknown-fields: true
                                      wristband:
                                        type: object
                                        required:
                                          - issuer
                                          - signingKeyRefs
                                        properties:
                                          issuer:
                                            type: string
                                          customClaims:
                                            type: object
                                            additionalProperties:
                                              type: object
                                              properties:
                                                selector:
                                                  type: string
                                                value:
                                                  x-kubernetes-preserve-unknown-fields: true
                                          tokenDuration:
                                            type: integer
                                            format: int64
                                          signingKeyRefs:
                                            type: array
                                            items:
                                              type: object
                                              required:
                                                - name
                                                - algorithm
                                              properties:
                                                name:
                                                  type: string
                                                algorithm:
                                                  type: string
                                                  enum:
                                                    - ES256
                                                    - ES384
                                                    - ES512
                                                    - RS256
                                                    - RS384
                                                    - RS512
                                      key:
                                        type: string
                                      when:
                                        type: array
                                        items:
                                          type: object
                                          properties:
                                            selector:
                                              type: string
                                            operator:
                                              type: string
                                              enum:
                                                - eq
                                                - neq
                                                - incl
                                                - excl
                                                - matches
                                            value:
                                              type: string
                                            patternRef:
                                              type: string
                                            all:
                                              type: array
                                              items:
                                                type: object
                                                x-kubernetes-preserve-unknown-fields: true
                                            any:
                                              type: array
                                              items:
                                                type: object
                                                x-kubernetes-preserve-unknown-fields: true
                                      routeSelectors:
                                        maxItems: 15
                                        type: array
                                        description: Picks whole rules of the target HTTPRoute, by comparing their declared matches with these.
                                        items:
                                          type: object
                                          properties:
                                            hostnames:
                                              type: array
                                              items:
                                                type: string
                                                minLength: 1
                                                maxLength: 253
                                                pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                            matches:
                                              maxItems: 8
                                              type: array
                                              items:
                                                type: object
                                                properties:
                                                  path:
                                                    default:
                                                      type: PathPrefix
                                                      value: /
                                                    type: object
                                                    properties:
                                                      type:
                                                        default: PathPrefix
                                                        type: string
                                                        enum:
                                                          - Exact
                                                          - PathPrefix
                                                          - RegularExpression
                                                      value:
                                                        default: /
                                                        type: string
                                                        maxLength: 1024
                                                  method:
                                                    type: string
                                                    enum:
                                                      - GET
                                                      - HEAD
                                                      - POST
                                                      - PUT
                                                      - DELETE
                                                      - CONNECT
                                                      - OPTIONS
                                                      - TRACE
                                                      - PATCH
                                                  headers:
                                                    maxItems: 16
                                                    type: array
                                                    x-kubernetes-list-type: map
                                                    x-kubernetes-list-map-keys:
                                                      - name
                                                    items:
                                                      type: object
                                                      required:
                                                        - name
                                                        - value
                                                      properties:
                                                        name:
                                                          type: string
                                                          minLength: 1
                                                          maxLength: 256
                                                          pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                        type:
                                                          default: Exact
                                                          type: string
                                                          enum:
                                                            - Exact
                                                            - RegularExpression
                                                        value:
                                                          type: string
                                                          minLength: 1
                                                          maxLength: 4096
                                                  queryParams:
                                                    maxItems: 16
                                                    type: array
                                                    x-kubernetes-list-type: map
                                                    x-kubernetes-list-map-keys:
                                                      - name
                                                    items:
                                                      type: object
                                                      required:
                                                        - name
                                                        - value
                                                      properties:
                                                        name:
                                                          type: string
                                                          minLength: 1
                                                          maxLength: 256
                                                          pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                        type:
                                                          default: Exact
                                                          type: string
                                                          enum:
                                                            - Exact
                                                            - RegularExpression
                                                        value:
                                                          type: string
                                                          minLength: 1
                                                          maxLength: 1024
                                      priority:
                                        default: 0
                                        type: integer
                                      metrics:
                                        default: false
                                        type: boolean
                                      cache:
                                        type: object
                                        required:
                                          - key
                                        properties:
                                          key:
                                            type: object
                                            properties:
                                              selector:
                                                type: string
                                              value:
                                                x-kubernetes-preserve-unknown-fields: true
                                          ttl:
                                            default: 60
                                            type: integer
                        callbacks:
                          type: object
                          description: Calls to make after the decision.
                          maxProperties: 14
                          additionalProperties:
                            type: object
                            required:
                              - http
                            properties:
                              http:
                                type: object
                                required:
                                  - url
                                properties:
                                  url:
                                    type: string
                                  method:
                                    default: GET
                                    type: string
                                    enum:
                                      - GET
                                      - POST
                                      - PUT
                                      - PATCH
                                      - DELETE
                                      - HEAD
                                      - OPTIONS
                                      - CONNECT
                                      - TRACE
                                  contentType:
                                    default: application/x-www-form-urlencoded
                                    type: string
                                    enum:
                                      - application/x-www-form-urlencoded
                                      - application/json
                                  body:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  bodyParameters:
                                    type: object
                                    additionalProperties:
                                      type: object
                                      properties:
                                        selector:
                                          type: string
                                        value:
                                          x-kubernetes-preserve-unknown-fields: true
                                  headers:
                                    type: object
                                    additionalProperties:
                                      type: object
                                      properties:
                                        selector:
                                          type: string
                                        value:
                                          x-kubernetes-preserve-unknown-fields: true
                                  credentials:
                                    type: object
                                    properties:
                                      authorizationHeader:
                                        type: object
                                        properties:
                                          prefix:
                                            type: string
                                      customHeader:
                                        type: object
                                        required:
                                          - name
                                        properties:
                                          name:
                                            type: string
                                      queryString:
                                        type: object
                                        required:
                                          - name
                                        properties:
                                          name:
                                            type: string
                                      cookie:
                                        type: object
                                        required:
                                          - name
                                        properties:
                                          name:
                                            type: string
                                  sharedSecretRef:
                                    type: object
                                    required:
                                      - name
                                      - key
                                    properties:
                                      name:
                                        type: string
                                      key:
                                        type: string
                                  oauth2:
                                    type: object
                                    required:
                                      - tokenUrl
                                      - clientId
                                      - clientSecretRef
                                    properties:
                                      tokenUrl:
                                        type: string
                                      clientId:
                                        type: string
                                      clientSecretRef:
                                        type: object
                                        required:
                                          - name
                                          - key
                                        properties:
                                          name:
                                            type: string
                                          key:
                                            type: string
                                      scopes:
                                        type: array
                                        items:
                                          type: string
                                      extraParams:
                                        type: object
                                        additionalProperties:
                                          type: string
                                      cache:
                                        default: true
                                        type: boolean
                              when:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    operator:
                                      type: string
                                      enum:
                                        - eq
                                        - neq
                                        - incl
                                        - excl
                                        - matches
                                    value:
                                      type: string
                                    patternRef:
                                      type: string
                                    all:
                                      type: array
                                      items:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                    any:
                                      type: array
                                      items:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                              routeSelectors:
                                maxItems: 15
                                type: array
                                description: Picks whole rules of the target HTTPRoute, by comparing their declared matches with these.
                                items:
                                  type: object
                                  properties:
                                    hostnames:
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 253
                                        pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    matches:
                                      maxItems: 8
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          path:
                                            default:
                                              type: PathPrefix
                                              value: /
                                            type: object
                                            properties:
                                              type:
                                                default: PathPrefix
                                                type: string
                                                enum:
                                                  - Exact
                                                  - PathPrefix
                                                  - RegularExpression
                                              value:
                                                default: /
                                                type: string
                                                maxLength: 1024
                                          method:
                                            type: string
                                            enum:
                                              - GET
                                              - HEAD
                                              - POST
                                              - PUT
                                              - DELETE
                                              - CONNECT
                                              - OPTIONS
                                              - TRACE
                                              - PATCH
                                          headers:
                                            maxItems: 16
                                            type: array
                                            x-kubernetes-list-type: map
                                            x-kubernetes-list-map-keys:
                                              - name
                                            items:
                                              type: object
                                              required:
                                                - name
                                                - value
                                              properties:
                                                name:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 256
                                                  pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                type:
                                                  default: Exact
                                                  type: string
                                                  enum:
                                                    - Exact
                                                    - RegularExpression
                                                value:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 4096
                                          queryParams:
                                            maxItems: 16
                                            type: array
                                            x-kubernetes-list-type: map
                                            x-kubernetes-list-map-keys:
                                              - name
                                            items:
                                              type: object
                                              required:
                                                - name
                                                - value
                                              properties:
                                                name:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 256
                                                  pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                type:
                                                  default: Exact
                                                  type: string
                                                  enum:
                                                    - Exact
                                                    - RegularExpression
                                                value:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 1024
                              priority:
                                default: 0
                                type: integer
                              metrics:
                                default: false
                                type: boolean
                              cache:
                                type: object
                                required:
                                  - key
                                properties:
                                  key:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  ttl:
                                    default: 60
                                    type: integer
                overrides:
                  type: object
                  description: Rules that replace those of a route's own policy.
                  properties:
                    routeSelectors:
                      maxItems: 15
                      type: array
                      description: Picks whole rules of the target HTTPRoute, by comparing their declared matches with these.
                      items:
                        type: object
                        properties:
                          hostnames:
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 253
                              pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          matches:
                            maxItems: 8
                            type: array
                            items:
                              type: object
                              properties:
                                path:
                                  default:
                                    type: PathPrefix
                                    value: /
                                  type: object
                                  properties:
                                    type:
                                      default: PathPrefix
                                      type: string
                                      enum:
                                        - Exact
                                        - PathPrefix
                                        - RegularExpression
                                    value:
                                      default: /
                                      type: string
                                      maxLength: 1024
                                method:
                                  type: string
                                  enum:
                                    - GET
                                    - HEAD
                                    - POST
                                    - PUT
                                    - DELETE
                                    - CONNECT
                                    - OPTIONS
                                    - TRACE
                                    - PATCH
                                headers:
                                  maxItems: 16
                                  type: array
                                  x-kubernetes-list-type: map
                                  x-kubernetes-list-map-keys:
                                    - name
                                  items:
                                    type: object
                                    required:
                                      - name
                                      - value
                                    properties:
                                      name:
                                        type: string
                                        minLength: 1
                                        maxLength: 256
                                        pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                      type:
                                        default: Exact
                                        type: string
                                        enum:
                                          - Exact
                                          - RegularExpression
                                      value:
                                        type: string
                                        minLength: 1
                                        maxLength: 4096
                                queryParams:
                                  maxItems: 16
                                  type: array
                                  x-kubernetes-list-type: map
                                  x-kubernetes-list-map-keys:
                                    - name
                                  items:
                                    type: object
                                    required:
                                      - name
                                      - value
                                    properties:
                                      name:
                                        type: string
                                        minLength: 1
                                        maxLength: 256
                                        pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                      type:
                                        default: Exact
                                        type: string
                                        enum:
                                          - Exact
                                          - RegularExpression
                                      value:
                                        type: string
                                        minLength: 1
                                        maxLength: 1024
                    patterns:
                      type: object
                      description: Conditions that patternRef can name.
                      additionalProperties:
                        type: array
                        items:
                          type: object
                          properties:
                            selector:
                              type: string
                            operator:
                              type: string
                              enum:
                                - eq
                                - neq
                                - incl
                                - excl
                                - matches
                            value:
                              type: string
                    when:
                      type: array
                      description: The policy applies only to requests that meet all of these.
                      items:
                        type: object
                        properties:
                          selector:
                            type: string
                          operator:
                            type: string
                            enum:
                              - eq
                              - neq
                              - incl
                              - excl
                              - matches
                          value:
                            type: string
                          patternRef:
                            type: string
                          all:
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          any:
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                    rules:
                      type: object
                      properties:
                        authentication:
                          type: object
                          description: Ways to prove an identity. One must succeed; none means anonymous.
                          maxProperties: 14
                          additionalProperties:
                            type: object
                            properties:
                              apiKey:
                                type: object
                                required:
                                  - selector
                                properties:
                                  selector:
                                    type: object
                                    x-kubernetes-map-type: atomic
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
                                  allNamespaces:
                                    default: false
                                    type: boolean
                              jwt:
                                type: object
                                properties:
                                  issuerUrl:
                                    type: string
                                  ttl:
                                    type: integer
                              oauth2Introspection:
                                type: object
                                required:
                                  - endpoint
                                  - credentialsRef
                                properties:
                                  endpoint:
                                    type: string
                                  tokenTypeHint:
                                    type: string
                                  credentialsRef:
                                    type: object
                                    x-kubernetes-map-type: atomic
                                    properties:
                                      name:
                                        type: string
                              kubernetesTokenReview:
                                type: object
                                properties:
                                  audiences:
                                    type: array
                                    items:
                                      type: string
                              x509:
                                type: object
                                required:
                                  - selector
                                properties:
                                  selector:
                                    type: object
                                    x-kubernetes-map-type: atomic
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
                                  allNamespaces:
                                    default: false
                                    type: boolean
                              plain:
                                type: object
                                required:
                                  - selector
                                properties:
                                  selector:
                                    type: string
                              anonymous:
                                type: object
                              credentials:
                                type: object
                                properties:
                                  authorizationHeader:
                                    type: object
                                    properties:
                                      prefix:
                                        type: string
                                  customHeader:
                                    type: object
                                    required:
                                      - name
                                    properties:
                                      name:
                                        type: string
                                  queryString:
                                    type: object
                                    required:
                                      - name
                                    properties:
                                      name:
                                        type: string
                                  cookie:
                                    type: object
                                    required:
                                      - name
                                    properties:
                                      name:
                                        type: string
                              defaults:
                                type: object
                                additionalProperties:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    value:
                                      x-kubernetes-preserve-unknown-fields: true
                              overrides:
                                type: object
                                additionalProperties:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    value:
                                      x-kubernetes-preserve-unknown-fields: true
                              when:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    operator:
                                      type: string
                                      enum:
                                        - eq
                                        - neq
                                        - incl
                                        - excl
                                        - matches
                                    value:
                                      type: string
                                    patternRef:
                                      type: string
                                    all:
                                      type: array
                                      items:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                    any:
                                      type: array
                                      items:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                              routeSelectors:
                                maxItems: 15
                                type: array
                                description: Picks whole rules of the target HTTPRoute, by comparing their declared matches with these.
                                items:
                                  type: object
                                  properties:
                                    hostnames:
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 253
                                        pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    matches:
                                      maxItems: 8
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          path:
                                            default:
                                              type: PathPrefix
                                              value: /
                                            type: object
                                            properties:
                                              type:
                                                default: PathPrefix
                                                type: string
                                                enum:
                                                  - Exact
                                                  - PathPrefix
                                                  - RegularExpression
                                              value:
                                                default: /
                                                type: string
                                                maxLength: 1024
                                          method:
                                            type: string
                                            enum:
                                              - GET
                                              - HEAD
                                              - POST
                                              - PUT
                                              - DELETE
                                              - CONNECT
                                              - OPTIONS
                                              - TRACE
                                              - PATCH
                                          headers:
                                            maxItems: 16
                                            type: array
                                            x-kubernetes-list-type: map
                                            x-kubernetes-list-map-keys:
                                              - name
                                            items:
                                              type: object
                                              required:
                                                - name
                                                - value
                                              properties:
                                                name:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 256
                                                  pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                type:
                                                  default: Exact
                                                  type: string
                                                  enum:
                                                    - Exact
                                                    - RegularExpression
                                                value:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 4096
                                          queryParams:
                                            maxItems: 16
                                            type: array
                                            x-kubernetes-list-type: map
                                            x-kubernetes-list-map-keys:
                                              - name
                                            items:
                                              type: object
                                              required:
                                                - name
                                                - value
                                              properties:
                                                name:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 256
                                                  pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                type:
                                                  default: Exact
                                                  type: string
                                                  enum:
                                                    - Exact
                                                    - RegularExpression
                                                value:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 1024
                              priority:
                                default: 0
                                type: integer
                              metrics:
                                default: false
                                type: boolean
                              cache:
                                type: object
                                required:
                                  - key
                                properties:
                                  key:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  ttl:
                                    default: 60
                                    type: integer
                        metadata:
                          type: object
                          description: Data to fetch before authorization.
                          maxProperties: 14
                          additionalProperties:
                            type: object
                            properties:
                              http:
                                type: object
                                required:
                                  - url
                                properties:
                                  url:
                                    type: string
                                  method:
                                    default: GET
                                    type: string
                                    enum:
                                      - GET
                                      - POST
                                      - PUT
                                      - PATCH
                                      - DELETE
                                      - HEAD
                                      - OPTIONS
                                      - CONNECT
                                      - TRACE
                                  contentType:
                                    default: application/x-www-form-urlencoded
                                    type: string
                                    enum:
                                      - application/x-www-form-urlencoded
                                      - application/json
                                  body:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  bodyParameters:
                                    type: object
                                    additionalProperties:
                                      type: object
                                      properties:
                                        selector:
                                          type: string
                                        value:
                                          x-kubernetes-preserve-unknown-fields: true
                                  headers:
                                    type: object
                                    additionalProperties:
                                      type: object
                                      properties:
                                        selector:
                                          type: string
                                        value:
                                          x-kubernetes-preserve-unknown-fields: true
                                  credentials:
                                    type: object
                                    properties:
                                      authorizationHeader:
                                        type: object
                                        properties:
                                          prefix:
                                            type: string
                                      customHeader:
                                        type: object
                                        required:
                                          - name
                                        properties:
                                          name:
                                            type: string
                                      queryString:
                                        type: object
                                        required:
                                          - name
                                        properties:
                                          name:
                                            type: string
                                      cookie:
                                        type: object
                                        required:
                                          - name
                                        properties:
                                          name:
                                            type: string
                                  sharedSecretRef:
                                    type: object
                                    required:
                                      - name
                                      - key
                                    properties:
                                      name:
                                        type: string
                                      key:
                                        type: string
                                  oauth2:
                                    type: object
                                    required:
                                      - tokenUrl
                                      - clientId
                                      - clientSecretRef
                                    properties:
                                      tokenUrl:
                                        type: string
                                      clientId:
                                        type: string
                                      clientSecretRef:
                                        type: object
                                        required:
                                          - name
                                          - key
                                        properties:
                                          name:
                                            type: string
                                          key:
                                            type: string
                                      scopes:
                                        type: array
                                        items:
                                          type: string
                                      extraParams:
                                        type: object
                                        additionalProperties:
                                          type: string
                                      cache:
                                        default: true
                                        type: boolean
                              userInfo:
                                type: object
                                required:
                                  - identitySource
                                properties:
                                  identitySource:
                                    type: string
                              uma:
                                type: object
                                required:
                                  - endpoint
                                  - credentialsRef
                                properties:
                                  endpoint:
                                    type: string
                                  credentialsRef:
                                    type: object
                                    x-kubernetes-map-type: atomic
                                    properties:
                                      name:
                                        type: string
                              when:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    operator:
                                      type: string
                                      enum:
                                        - eq
                                        - neq
                                        - incl
                                        - excl
                                        - matches
                                    value:
                                      type: string
                                    patternRef:
                                      type: string
                                    all:
                                      type: array
                                      items:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                    any:
                                      type: array
                                      items:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                              routeSelectors:
                                maxItems: 15
                                type: array
                                description: Picks whole rules of the target HTTPRoute, by comparing their declared matches with these.
                                items:
                                  type: object
                                  properties:
                                    hostnames:
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 253
                                        pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    matches:
                                      maxItems: 8
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          path:
                                            default:
                                              type: PathPrefix
                                              value: /
                                            type: object
                                            properties:
                                              type:
                                                default: PathPrefix
                                                type: string
                                                enum:
                                                  - Exact
                                                  - PathPrefix
                                                  - RegularExpression
                                              value:
                                                default: /
                                                type: string
                                                maxLength: 1024
                                          method:
                                            type: string
                                            enum:
                                              - GET
                                              - HEAD
                                              - POST
                                              - PUT
                                              - DELETE
                                              - CONNECT
                                              - OPTIONS
                                              - TRACE
                                              - PATCH
                                          headers:
                                            maxItems: 16
                                            type: array
                                            x-kubernetes-list-type: map
                                            x-kubernetes-list-map-keys:
                                              - name
                                            items:
                                              type: object
                                              required:
                                                - name
                                                - value
                                              properties:
                                                name:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 256
                                                  pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                type:
                                                  default: Exact
                                                  type: string
                                                  enum:
                                                    - Exact
                                                    - RegularExpression
                                                value:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 4096
                                          queryParams:
                                            maxItems: 16
                                            type: array
                                            x-kubernetes-list-type: map
                                            x-kubernetes-list-map-keys:
                                              - name
                                            items:
                                              type: object
                                              required:
                                                - name
                                                - value
                                              properties:
                                                name:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 256
                                                  pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                type:
                                                  default: Exact
                                                  type: string
                                                  enum:
                                                    - Exact
                                                    - RegularExpression
                                                value:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 1024
                              priority:
                                default: 0
                                type: integer
                              metrics:
                                default: false
                                type: boolean
                              cache:
                                type: object
                                required:
                                  - key
                                properties:
                                  key:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  ttl:
                                    default: 60
                                    type: integer
                        authorization:
                          type: object
                          description: Checks on the request. All that apply must pass.
                          maxProperties: 14
                          additionalProperties:
                            type: object
                            properties:
                              patternMatching:
                                type: object
                                required:
                                  - patterns
                                properties:
                                  patterns:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        selector:
                                          type: string
                                        operator:
                                          type: string
                                          enum:
                                            - eq
                                            - neq
                                            - incl
                                            - excl
                                            - matches
                                        value:
                                          type: string
                                        patternRef:
                                          type: string
                                        all:
                                          type: array
                                          items:
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                        any:
                                          type: array
                                          items:
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                              opa:
                                type: object
                                properties:
                                  rego:
                                    type: string
                                  externalPolicy:
                                    type: object
                                    required:
                                      - url
                                    properties:
                                      url:
                                        type: string
                                      method:
                                        default: GET
                                        type: string
                                        enum:
                                          - GET
                                          - POST
                                          - PUT
                                          - PATCH
                                          - DELETE
                                          - HEAD
                                          - OPTIONS
                                          - CONNECT
                                          - TRACE
                                      contentType:
                                        default: application/x-www-form-urlencoded
                                        type: string
                                        enum:
                                          - application/x-www-form-urlencoded
                                          - application/json
                                      body:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      bodyParameters:
                                        type: object
                                        additionalProperties:
                                          type: object
                                          properties:
                                            selector:
                                              type: string
                                            value:
                                              x-kubernetes-preserve-unknown-fields: true
                                      headers:
                                        type: object
                                        additionalProperties:
                                          type: object
                                          properties:
                                            selector:
                                              type: string
                                            value:
                                              x-kubernetes-preserve-unknown-fields: true
                                      credentials:
                                        type: object
                                        properties:
                                          authorizationHeader:
                                            type: object
                                            properties:
                                              prefix:
                                                type: string
                                          customHeader:
                                            type: object
                                            required:
                                              - name
                                            properties:
                                              name:
                                                type: string
                                          queryString:
                                            type: object
                                            required:
                                              - name
                                            properties:
                                              name:
                                                type: string
                                          cookie:
                                            type: object
                                            required:
                                              - name
                                            properties:
                                              name:
                                                type: string
                                      sharedSecretRef:
                                        type: object
                                        required:
                                          - name
                                          - key
                                        properties:
                                          name:
                                            type: string
                                          key:
                                            type: string
                                      oauth2:
                                        type: object
                                        required:
                                          - tokenUrl
                                          - clientId
                                          - clientSecretRef
                                        properties:
                                          tokenUrl:
                                            type: string
                                          clientId:
                                            type: string
                                          clientSecretRef:
                                            type: object
                                            required:
                                              - name
                                              - key
                                            properties:
                                              name:
                                                type: string
                                              key:
                                                type: string
                                          scopes:
                                            type: array
                                            items:
                                              type: string
                                          extraParams:
                                            type: object
                                            additionalProperties:
                                              type: string
                                          cache:
                                            default: true
                                            type: boolean
                                      ttl:
                                        type: integer
                                  allValues:
                                    default: false
                                    type: boolean
                              kubernetesSubjectAccessReview:
                                type: object
                                properties:
                                  user:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  groups:
                                    type: array
                                    items:
                                      type: string
                                  resourceAttributes:
                                    type: object
                                    properties:
                                      group:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      resource:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      subresource:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      name:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      namespace:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      verb:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                              spicedb:
                                type: object
                                required:
                                  - endpoint
                                properties:
                                  endpoint:
                                    type: string
                                  insecure:
                                    type: boolean
                                  sharedSecretRef:
                                    type: object
                                    required:
                                      - name
                                      - key
                                    properties:
                                      name:
                                        type: string
                                      key:
                                        type: string
                                  subject:
                                    type: object
                                    properties:
                                      kind:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      name:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                  resource:
                                    type: object
                                    properties:
                                      kind:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      name:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                  permission:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                              when:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    operator:
                                      type: string
                                      enum:
                                        - eq
                                        - neq
                                        - incl
                                        - excl
                                        - matches
                                    value:
                                      type: string
                                    patternRef:
                                      type: string
                                    all:
                                      type: array
                                      items:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                    any:
                                      type: array
                                      items:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                              routeSelectors:
                                maxItems: 15
                                type: array
                                description: Picks whole rules of the target HTTPRoute, by comparing their declared matches with these.
                                items:
                                  type: object
                                  properties:
                                    hostnames:
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 253
                                        pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    matches:
                                      maxItems: 8
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          path:
                                            default:
                                              type: PathPrefix
                                              value: /
                                            type: object
                                            properties:
                                              type:
                                                default: PathPrefix
                                                type: string
                                                enum:
                                                  - Exact
                                                  - PathPrefix
                                                  - RegularExpression
                                              value:
                                                default: /
                                                type: string
                                                maxLength: 1024
                                          method:
                                            type: string
                                            enum:
                                              - GET
                                              - HEAD
                                              - POST
                                              - PUT
                                              - DELETE
                                              - CONNECT
                                              - OPTIONS
                                              - TRACE
                                              - PATCH
                                          headers:
                                            maxItems: 16
                                            type: array
                                            x-kubernetes-list-type: map
                                            x-kubernetes-list-map-keys:
                                              - name
                                            items:
                                              type: object
                                              required:
                                                - name
                                                - value
                                              properties:
                                                name:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 256
                                                  pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                type:
                                                  default: Exact
                                                  type: string
                                                  enum:
                                                    - Exact
                                                    - RegularExpression
                                                value:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 4096
                                          queryParams:
                                            maxItems: 16
                                            type: array
                                            x-kubernetes-list-type: map
                                            x-kubernetes-list-map-keys:
                                              - name
                                            items:
                                              type: object
                                              required:
                                                - name
                                                - value
                                              properties:
                                                name:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 256
                                                  pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                type:
                                                  default: Exact
                                                  type: string
                                                  enum:
                                                    - Exact
                                                    - RegularExpression
                                                value:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 1024
                              priority:
                                default: 0
                                type: integer
                              metrics:
                                default: false
                                type: boolean
                              cache:
                                type: object
                                required:
                                  - key
                                properties:
                                  key:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  ttl:
                                    default: 60
                                    type: integer
                        response:
                          type: object
                          properties:
                            unauthenticated:
                              type: object
                              properties:
                                code:
                                  type: integer
                                  minimum: 300
                                  maximum: 599
                                  format: int64
                                message:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    value:
                                      x-kubernetes-preserve-unknown-fields: true
                                headers:
                                  type: object
                                  additionalProperties:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                body:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    value:
                                      x-kubernetes-preserve-unknown-fields: true
                            unauthorized:
                              type: object
                              properties:
                                code:
                                  type: integer
                                  minimum: 300
                                  maximum: 599
                                  format: int64
                                message:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    value:
                                      x-kubernetes-preserve-unknown-fields: true
                                headers:
                                  type: object
                                  additionalProperties:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                body:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    value:
                                      x-kubernetes-preserve-unknown-fields: true
                            success:
                              type: object
                              properties:
                                headers:
                                  type: object
                                  description: Headers to add to an allowed request.
                                  maxProperties: 14
                                  additionalProperties:
                                    type: object
                                    properties:
                                      plain:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      json:
                                        type: object
                                        required:
                                          - properties
                                        properties:
                                          properties:
                                            type: object
                                            additionalProperties:
                                              type: object
                                              properties:
                                                selector:
                                                  type: string
                                                value:
                                                  x-kubernetes-preserve-unknown-fields: true
                                      wristband:
                                        type: object
                                        required:
                                          - issuer
                                          - signingKeyRefs
                                        properties:
                                          issuer:
                                            type: string
                                          customClaims:
                                            type: object
                                            additionalProperties:
                                              type: object
                                              properties:
                                                selector:
                                                  type: string
                                                value:
                                                  x-kubernetes-preserve-unknown-fields: true
                                          tokenDuration:
                                            type: integer
                                            format: int64
                                          signingKeyRefs:
                                            type: array
                                            items:
                                              type: object
                                              required:
                                                - name
                                                - algorithm
                                              properties:
                                                name:
                                                  type: string
                                                algorithm:
                                                  type: string
                                                  enum:
                                                    - ES256
                                                    - ES384
                                                    - ES512
                                                    - RS256
                                                    - RS384
                                                    - RS512
                                      key:
                                        type: string
                                      when:
                                        type: array
                                        items:
                                          type: object
                                          properties:
                                            selector:
                                              type: string
                                            operator:
                                              type: string
                                              enum:
                                                - eq
                                                - neq
                                                - incl
                                                - excl
                                                - matches
                                            value:
                                              type: string
                                            patternRef:
                                              type: string
                                            all:
                                              type: array
                                              items:
                                                type: object
                                                x-kubernetes-preserve-unknown-fields: true
                                            any:
                                              type: array
                                              items:
                                                type: object
                                                x-kubernetes-preserve-unknown-fields: true
                                      routeSelectors:
                                        maxItems: 15
                                        type: array
                                        description: Picks whole rules of the target HTTPRoute, by comparing their declared matches with these.
                                        items:
                                          type: object
                                          properties:
                                            hostnames:
                                              type: array
                                              items:
                                                type: string
                                                minLength: 1
                                                maxLength: 253
                                                pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                            matches:
                                              maxItems: 8
                                              type: array
                                              items:
                                                type: object
                                                properties:
                                                  path:
                                                    default:
                                                      type: PathPrefix
                                                      value: /
                                                    type: object
                                                    properties:
                                                      type:
                                                        default: PathPrefix
                                                        type: string
                                                        enum:
                                                          - Exact
                                                          - PathPrefix
                                                          - RegularExpression
                                                      value:
                                                        default: /
                                                        type: string
                                                        maxLength: 1024
                                                  method:
                                                    type: string
                                                    enum:
                                                      - GET
                                                      - HEAD
                                                      - POST
                                                      - PUT
                                                      - DELETE
                                                      - CONNECT
                                                      - OPTIONS
                                                      - TRACE
                                                      - PATCH
                                                  headers:
                                                    maxItems: 16
                                                    type: array
                                                    x-kubernetes-list-type: map
                                                    x-kubernetes-list-map-keys:
                                                      - name
                                                    items:
                                                      type: object
                                                      required:
                                                        - name
                                                        - value
                                                      properties:
                                                        name:
                                                          type: string
                                                          minLength: 1
                                                          maxLength: 256
                                                          pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                        type:
                                                          default: Exact
                                                          type: string
                                                          enum:
                                                            - Exact
                                                            - RegularExpression
                                                        value:
                                                          type: string
                                                          minLength: 1
                                                          maxLength: 4096
                                                  queryParams:
                                                    maxItems: 16
                                                    type: array
                                                    x-kubernetes-list-type: map
                                                    x-kubernetes-list-map-keys:
                                                      - name
                                                    items:
                                                      type: object
                                                      required:
                                                        - name
                                                        - value
                                                      properties:
                                                        name:
                                                          type: string
                                                          minLength: 1
                                                          maxLength: 256
                                                          pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                        type:
                                                          default: Exact
                                                          type: string
                                                          enum:
                                                            - Exact
                                                            - RegularExpression
                                                        value:
                                                          type: string
                                                          minLength: 1
                                                          maxLength: 1024
                                      priority:
                                        default: 0
                                        type: integer
                                      metrics:
                                        default: false
                                        type: boolean
                                      cache:
                                        type: object
                                        required:
                                          - key
                                        properties:
                                          key:
                                            type: object
                                            properties:
                                              selector:
                                                type: string
                                              value:
                                                x-kubernetes-preserve-unknown-fields: true
                                          ttl:
                                            default: 60
                                            type: integer
                                dynamicMetadata:
                                  type: object
                                  description: Envoy metadata to add to an allowed request.
                                  maxProperties: 14
                                  additionalProperties:
                                    type: object
                                    properties:
                                      plain:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      json:
                                        type: object
                                        required:
                                          - properties
                                        properties:
                                          properties:
                                            type: object
                                            additionalProperties:
                                              type: object
                                              properties:
                                                selector:
                                                  type: string
                                                value:
                                                  x-kubernetes-preserve-unknown-fields: true
                                      wristband:
                                        type: object
                                        required:
                                          - issuer
                                          - signingKeyRefs
                                        properties:
                                          issuer:
                                            type: string
                                          customClaims:
                                            type: object
                                            additionalProperties:
                                              type: object
                                              properties:
                                                selector:
                                                  type: string
                                                value:
                                                  x-kubernetes-preserve-unknown-fields: true
                                          tokenDuration:
                                            type: integer
                                            format: int64
                                          signingKeyRefs:
                                            type: array
                                            items:
                                              type: object
                                              required:
                                                - name
                                                - algorithm
                                              properties:
                                                name:
                                                  type: string
                                                algorithm:
                                                  type: string
                                                  enum:
                                                    - ES256
                                                    - ES384
                                                    - ES512
                                                    - RS256
                                                    - RS384
                                                    - RS512
                                      key:
                                        type: string
                                      when:
                                        type: array
                                        items:
                                          type: object
                                          properties:
                                            selector:
                                              type: string
                                            operator:
                                              type: string
                                              enum:
                                                - eq
                                                - neq
                                                - incl
                                                - excl
                                                - matches
                                            value:
                                              type: string
                                            patternRef:
                                              type: string
                                            all:
                                              type: array
                                              items:
                                                type: object
                                                x-kubernetes-preserve-unknown-fields: true
                                            any:
                                              type: array
                                              items:
                                                type: object
                                                x-kubernetes-preserve-unknown-fields: true
                                      routeSelectors:
                                        maxItems: 15
                                        type: array
                                        description: Picks whole rules of the target HTTPRoute, by comparing their declared matches with these.
                                        items:
                                          type: object
                                          properties:
                                            hostnames:
                                              type: array
                                              items:
                                                type: string
                                                minLength: 1
                                                maxLength: 253
                                                pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                            matches:
                                              maxItems: 8
                                              type: array
                                              items:
                                                type: object
                                                properties:
                                                  path:
                                                    default:
                                                      type: PathPrefix
                                                      value: /
                                                    type: object
                                                    properties:
                                                      type:
                                                        default: PathPrefix
                                                        type: string
                                                        enum:
                                                          - Exact
                                                          - PathPrefix
                                                          - RegularExpression
                                                      value:
                                                        default: /
                                                        type: string
                                                        maxLength: 1024
                                                  method:
                                                    type: string
                                                    enum:
                                                      - GET
                                                      - HEAD
                                                      - POST
                                                      - PUT
                                                      - DELETE
                                                      - CONNECT
                                                      - OPTIONS
                                                      - TRACE
                                                      - PATCH
                                                  headers:
                                                    maxItems: 16
                                                    type: array
                                                    x-kubernetes-list-type: map
                                                    x-kubernetes-list-map-keys:
                                                      - name
                                                    items:
                                                      type: object
                                                      required:
                                                        - name
                                                        - value
                                                      properties:
                                                        name:
                                                          type: string
                                                          minLength: 1
                                                          maxLength: 256
                                                          pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                        type:
                                                          default: Exact
                                                          type: string
                                                          enum:
                                                            - Exact
                                                            - RegularExpression
                                                        value:
                                                          type: string
                                                          minLength: 1
                                                          maxLength: 4096
                                                  queryParams:
                                                    maxItems: 16
                                                    type: array
                                                    x-kubernetes-list-type: map
                                                    x-kubernetes-list-map-keys:
                                                      - name
                                                    items:
                                                      type: object
                                                      required:
                                                        - name
                                                        - value
                                                      properties:
                                                        name:
                                                          type: string
                                                          minLength: 1
                                                          maxLength: 256
                                                          pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                        type:
                                                          default: Exact
                                                          type: string
                                                          enum:
                                                            - Exact
                                                            - RegularExpression
                                                        value:
                                                          type: string
                                                          minLength: 1
                                                          maxLength: 1024
                                      priority:
                                        default: 0
                                        type: integer
                                      metrics:
                                        default: false
                                        type: boolean
                                      cache:
                                        type: object
                                        required:
                                          - key
                                        properties:
                                          key:
                                            type: object
                                            properties:
                                              selector:
                                                type: string
                                              value:
                                                x-kubernetes-preserve-unknown-fields: true
                                          ttl:
                                            default: 60
                                            type: integer
                        callbacks:
                          type: object
                          description: Calls to make after the decision.
                          maxProperties: 14
                          additionalProperties:
                            type: object
                            required:
                              - http
                            properties:
                              http:
                                type: object
                                required:
                                  - url
                                properties:
                                  url:
                                    type: string
                                  method:
                                    default: GET
                                    type: string
                                    enum:
                                      - GET
                                      - POST
                                      - PUT
                                      - PATCH
                                      - DELETE
                                      - HEAD
                                      - OPTIONS
                                      - CONNECT
                                      - TRACE
                                  contentType:
                                    default: application/x-www-form-urlencoded
                                    type: string
                                    enum:
                                      - application/x-www-form-urlencoded
                                      - application/json
                                  body:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  bodyParameters:
                                    type: object
                                    additionalProperties:
                                      type: object
                                      properties:
                                        selector:
                                          type: string
                                        value:
                                          x-kubernetes-preserve-unknown-fields: true
                                  headers:
                                    type: object
                                    additionalProperties:
                                      type: object
                                      properties:
                                        selector:
                                          type: string
                                        value:
                                          x-kubernetes-preserve-unknown-fields: true
                                  credentials:
                                    type: object
                                    properties:
                                      authorizationHeader:
                                        type: object
                                        properties:
                                          prefix:
                                            type: string
                                      customHeader:
                                        type: object
                                        required:
                                          - name
                                        properties:
                                          name:
                                            type: string
                                      queryString:
                                        type: object
                                        required:
                                          - name
                                        properties:
                                          name:
                                            type: string
                                      cookie:
                                        type: object
                                        required:
                                          - name
                                        properties:
                                          name:
                                            type: string
                                  sharedSecretRef:
                                    type: object
                                    required:
                                      - name
                                      - key
                                    properties:
                                      name:
                                        type: string
                                      key:
                                        type: string
                                  oauth2:
                                    type: object
                                    required:
                                      - tokenUrl
                                      - clientId
                                      - clientSecretRef
                                    properties:
                                      tokenUrl:
                                        type: string
                                      clientId:
                                        type: string
                                      clientSecretRef:
                                        type: object
                                        required:
                                          - name
                                          - key
                                        properties:
                                          name:
                                            type: string
                                          key:
                                            type: string
                                      scopes:
                                        type: array
                                        items:
                                          type: string
                                      extraParams:
                                        type: object
                                        additionalProperties:
                                          type: string
                                      cache:
                                        default: true
                                        type: boolean
                              when:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    operator:
                                      type: string
                                      enum:
                                        - eq
                                        - neq
                                        - incl
                                        - excl
                                        - matches
                                    value:
                                      type: string
                                    patternRef:
                                      type: string
                                    all:
                                      type: array
                                      items:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                    any:
                                      type: array
                                      items:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                              routeSelectors:
                                maxItems: 15
                                type: array
                                description: Picks whole rules of the target HTTPRoute, by comparing their declared matches with these.
                                items:
                                  type: object
                                  properties:
                                    hostnames:
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 253
                                        pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    matches:
                                      maxItems: 8
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          path:
                                            default:
                                              type: PathPrefix
                                              value: /
                                            type: object
                                            properties:
                                              type:
                                                default: PathPrefix
                                                type: string
                                                enum:
                                                  - Exact
                                                  - PathPrefix
                                                  - RegularExpression
                                              value:
                                                default: /
                                                type: string
                                                maxLength: 1024
                                          method:
                                            type: string
                                            enum:
                                              - GET
                                              - HEAD
                                              - POST
                                              - PUT
                                              - DELETE
                                              - CONNECT
                                              - OPTIONS
                                              - TRACE
                                              - PATCH
                                          headers:
                                            maxItems: 16
                                            type: array
                                            x-kubernetes-list-type: map
                                            x-kubernetes-list-map-keys:
                                              - name
                                            items:
                                              type: object
                                              required:
                                                - name
                                                - value
                                              properties:
                                                name:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 256
                                                  pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                type:
                                                  default: Exact
                                                  type: string
                                                  enum:
                                                    - Exact
                                                    - RegularExpression
                                                value:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 4096
                                          queryParams:
                                            maxItems: 16
                                            type: array
                                            x-kubernetes-list-type: map
                                            x-kubernetes-list-map-keys:
                                              - name
                                            items:
                                              type: object
                                              required:
                                                - name
                                                - value
                                              properties:
                                                name:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 256
                                                  pattern: ^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$
                                                type:
                                                  default: Exact
                                                  type: string
                                                  enum:
                                                    - Exact
                                                    - RegularExpression
                                                value:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 1024
                              priority:
                                default: 0
                                type: integer
                              metrics:
                                default: false
                                type: boolean
                              cache:
                                type: object
                                required:
                                  - key
                                properties:
                                  key:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  ttl:
                                    default: 60
                                    type: integer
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
