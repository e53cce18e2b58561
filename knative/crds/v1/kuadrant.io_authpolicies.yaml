apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: authpolicies.kuadrant.io
  labels:
    gateway.networking.k8s.io/policy: inherited
spec:
  group: kuadrant.io
  scope: Namespaced
  names:
    kind: AuthPolicy
    listKind: AuthPolicyList
    plural: authpolicies
    singular: authpolicy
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
          description: Authentication and authorization for the requests of a Gateway, an HTTPRoute or a GRPCRoute.
          properties:
            spec:
              type: object
              required:
                - targetRef
              x-kubernetes-validations:
                - rule: "(has(self.defaults) ? 1 : 0) + (has(self.overrides) ? 1 : 0) + (has(self.patterns) || has(self.when) || has(self.rules) ? 1 : 0) <= 1"
                  message: "only one of these may be given: defaults, overrides, or patterns, when, rules directly in spec"
                - rule: "has(self.overrides) ? (has(self.overrides.rules) && has(self.overrides.rules.authentication) && size(self.overrides.rules.authentication) > 0 || has(self.overrides.rules) && has(self.overrides.rules.metadata) && size(self.overrides.rules.metadata) > 0 || has(self.overrides.rules) && has(self.overrides.rules.authorization) && size(self.overrides.rules.authorization) > 0 || has(self.overrides.rules) && has(self.overrides.rules.response) && has(self.overrides.rules.response.success) && has(self.overrides.rules.response.success.headers) && size(self.overrides.rules.response.success.headers) > 0 || has(self.overrides.rules) && has(self.overrides.rules.response) && has(self.overrides.rules.response.success) && has(self.overrides.rules.response.success.filters) && size(self.overrides.rules.response.success.filters) > 0 || has(self.overrides.rules) && has(self.overrides.rules.callbacks) && size(self.overrides.rules.callbacks) > 0 || has(self.overrides.rules) && has(self.overrides.rules.response) && has(self.overrides.rules.response.unauthenticated) || has(self.overrides.rules) && has(self.overrides.rules.response) && has(self.overrides.rules.response.unauthorized)) : has(self.defaults) ? (has(self.defaults.rules) && has(self.defaults.rules.authentication) && size(self.defaults.rules.authentication) > 0 || has(self.defaults.rules) && has(self.defaults.rules.metadata) && size(self.defaults.rules.metadata) > 0 || has(self.defaults.rules) && has(self.defaults.rules.authorization) && size(self.defaults.rules.authorization) > 0 || has(self.defaults.rules) && has(self.defaults.rules.response) && has(self.defaults.rules.response.success) && has(self.defaults.rules.response.success.headers) && size(self.defaults.rules.response.success.headers) > 0 || has(self.defaults.rules) && has(self.defaults.rules.response) && has(self.defaults.rules.response.success) && has(self.defaults.rules.response.success.filters) && size(self.defaults.rules.response.success.filters) > 0 || has(self.defaults.rules) && has(self.defaults.rules.callbacks) && size(self.defaults.rules.callbacks) > 0 || has(self.defaults.rules) && has(self.defaults.rules.response) && has(self.defaults.rules.response.unauthenticated) || has(self.defaults.rules) && has(self.defaults.rules.response) && has(self.defaults.rules.response.unauthorized)) : (has(self.rules) && has(self.rules.authentication) && size(self.rules.authentication) > 0 || has(self.rules) && has(self.rules.metadata) && size(self.rules.metadata) > 0 || has(self.rules) && has(self.rules.authorization) && size(self.rules.authorization) > 0 || has(self.rules) && has(self.rules.response) && has(self.rules.response.success) && has(self.rules.response.success.headers) && size(self.rules.response.success.headers) > 0 || has(self.rules) && has(self.rules.response) && has(self.rules.response.success) && has(self.rules.response.success.filters) && size(self.rules.response.success.filters) > 0 || has(self.rules) && has(self.rules.callbacks) && size(self.rules.callbacks) > 0 || has(self.rules) && has(self.rules.response) && has(self.rules.response.unauthenticated) || has(self.rules) && has(self.rules.response) && has(self.rules.response.unauthorized))"
                  message: rules has no rule, so it would admit everyone; check its spelling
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
                  description: Rules that a more specific policy may replace.
                  properties:
                    strategy:
                      default: atomic
                      type: string
                      enum:
                        - atomic
                        - merge
                      description: Whether the block counts as a whole, or is merged with the policies below it part by part.
                    patterns:
                      type: object
                      description: Conditions that patternRef can name.
                      additionalProperties:
                        type: object
                        required:
                          - allOf
                        properties:
                          allOf:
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
                      description: CEL conditions, all of which must hold.
                      items:
                        type: object
                        required:
                          - predicate
                        properties:
                          predicate:
                            type: string
                            minLength: 1
                    rules:
                      type: object
                      properties:
                        authentication:
                          type: object
                          description: Ways to prove an identity. One must succeed; none means anonymous.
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
                                x-kubernetes-validations:
                                  - rule: "(has(self.jwksUrl) && self.jwksUrl != '' ? 1 : 0) + (has(self.issuerUrl) && self.issuerUrl != '' ? 1 : 0) <= 1"
                                    message: "use only one of: jwksUrl, issuerUrl"
                                properties:
                                  jwksUrl:
                                    type: string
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
                                        default: ""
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
                                  source:
                                    type: object
                                    x-kubernetes-validations:
                                      - rule: "(has(self.xfccHeader) ? 1 : 0) + (has(self.clientCertHeader) ? 1 : 0) + (has(self.expression) ? 1 : 0) <= 1"
                                        message: "use only one of: xfccHeader, clientCertHeader, expression"
                                    properties:
                                      xfccHeader:
                                        type: string
                                      clientCertHeader:
                                        type: string
                                      expression:
                                        type: string
                              plain:
                                type: object
                                properties:
                                  selector:
                                    type: string
                                  expression:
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
                                    expression:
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
                                    expression:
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
                                    predicate:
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
                                      expression:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  ttl:
                                    default: 60
                                    type: integer
                        metadata:
                          type: object
                          description: Data to fetch before authorization.
                          additionalProperties:
                            type: object
                            properties:
                              http:
                                type: object
                                properties:
                                  url:
                                    type: string
                                  urlExpression:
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
                                      expression:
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
                                        expression:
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
                                        expression:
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
                                x-kubernetes-validations:
                                  - rule: "(has(self.identitySource) && self.identitySource != '' ? 1 : 0) + (has(self.userInfoUrl) && self.userInfoUrl != '' ? 1 : 0) <= 1"
                                    message: "use only one of: identitySource, userInfoUrl"
                                properties:
                                  identitySource:
                                    type: string
                                  userInfoUrl:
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
                                        default: ""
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
                                    predicate:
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
                                      expression:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  ttl:
                                    default: 60
                                    type: integer
                        authorization:
                          type: object
                          description: Checks on the request. All that apply must pass.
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
                                        predicate:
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
                                    properties:
                                      url:
                                        type: string
                                      urlExpression:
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
                                          expression:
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
                                            expression:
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
                                            expression:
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
                                      expression:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  groups:
                                    type: array
                                    items:
                                      type: string
                                  authorizationGroups:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      expression:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  resourceAttributes:
                                    type: object
                                    properties:
                                      group:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          expression:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      resource:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          expression:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      subresource:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          expression:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      name:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          expression:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      namespace:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          expression:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      verb:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          expression:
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
                                          expression:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      name:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          expression:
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
                                          expression:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      name:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          expression:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                  permission:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      expression:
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
                                    predicate:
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
                                      expression:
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
                                    expression:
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
                                      expression:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                body:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    expression:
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
                                    expression:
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
                                      expression:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                body:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    expression:
                                      type: string
                                    value:
                                      x-kubernetes-preserve-unknown-fields: true
                            success:
                              type: object
                              properties:
                                headers:
                                  type: object
                                  description: Headers to add to an allowed request.
                                  additionalProperties:
                                    type: object
                                    properties:
                                      plain:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          expression:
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
                                                expression:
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
                                                expression:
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
                                            predicate:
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
                                              expression:
                                                type: string
                                              value:
                                                x-kubernetes-preserve-unknown-fields: true
                                          ttl:
                                            default: 60
                                            type: integer
                                filters:
                                  type: object
                                  description: Envoy metadata to add to an allowed request.
                                  additionalProperties:
                                    type: object
                                    properties:
                                      plain:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          expression:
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
                                                expression:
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
                                                expression:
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
                                            predicate:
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
                                              expression:
                                                type: string
                                              value:
                                                x-kubernetes-preserve-unknown-fields: true
                                          ttl:
                                            default: 60
                                            type: integer
                        callbacks:
                          type: object
                          description: Calls to make after the decision.
                          additionalProperties:
                            type: object
                            required:
                              - http
                            properties:
                              http:
                                type: object
                                properties:
                                  url:
                                    type: string
                                  urlExpression:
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
                                      expression:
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
                                        expression:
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
                                        expression:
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
                                    predicate:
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
                                      expression:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  ttl:
                                    default: 60
                                    type: integer
                overrides:
                  type: object
                  description: Rules that no more specific policy can replace.
                  properties:
                    strategy:
                      default: atomic
                      type: string
                      enum:
                        - atomic
                        - merge
                      description: Whether the block counts as a whole, or is merged with the policies below it part by part.
                    patterns:
                      type: object
                      description: Conditions that patternRef can name.
                      additionalProperties:
                        type: object
                        required:
                          - allOf
                        properties:
                          allOf:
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
                      description: CEL conditions, all of which must hold.
                      items:
                        type: object
                        required:
                          - predicate
                        properties:
                          predicate:
                            type: string
                            minLength: 1
                    rules:
                      type: object
                      properties:
                        authentication:
                          type: object
                          description: Ways to prove an identity. One must succeed; none means anonymous.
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
                                x-kubernetes-validations:
                                  - rule: "(has(self.jwksUrl) && self.jwksUrl != '' ? 1 : 0) + (has(self.issuerUrl) && self.issuerUrl != '' ? 1 : 0) <= 1"
                                    message: "use only one of: jwksUrl, issuerUrl"
                                properties:
                                  jwksUrl:
                                    type: string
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
                                        default: ""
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
                                  source:
                                    type: object
                                    x-kubernetes-validations:
                                      - rule: "(has(self.xfccHeader) ? 1 : 0) + (has(self.clientCertHeader) ? 1 : 0) + (has(self.expression) ? 1 : 0) <= 1"
                                        message: "use only one of: xfccHeader, clientCertHeader, expression"
                                    properties:
                                      xfccHeader:
                                        type: string
                                      clientCertHeader:
                                        type: string
                                      expression:
                                        type: string
                              plain:
                                type: object
                                properties:
                                  selector:
                                    type: string
                                  expression:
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
                                    expression:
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
                                    expression:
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
                                    predicate:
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
                                      expression:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  ttl:
                                    default: 60
                                    type: integer
                        metadata:
                          type: object
                          description: Data to fetch before authorization.
                          additionalProperties:
                            type: object
                            properties:
                              http:
                                type: object
                                properties:
                                  url:
                                    type: string
                                  urlExpression:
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
                                      expression:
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
                                        expression:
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
                                        expression:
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
                                x-kubernetes-validations:
                                  - rule: "(has(self.identitySource) && self.identitySource != '' ? 1 : 0) + (has(self.userInfoUrl) && self.userInfoUrl != '' ? 1 : 0) <= 1"
                                    message: "use only one of: identitySource, userInfoUrl"
                                properties:
                                  identitySource:
                                    type: string
                                  userInfoUrl:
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
                                        default: ""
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
                                    predicate:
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
                                      expression:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  ttl:
                                    default: 60
                                    type: integer
                        authorization:
                          type: object
                          description: Checks on the request. All that apply must pass.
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
                                        predicate:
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
                                    properties:
                                      url:
                                        type: string
                                      urlExpression:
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
                                          expression:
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
                                            expression:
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
                                            expression:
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
                                      expression:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  groups:
                                    type: array
                                    items:
                                      type: string
                                  authorizationGroups:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      expression:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  resourceAttributes:
                                    type: object
                                    properties:
                                      group:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          expression:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      resource:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          expression:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      subresource:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          expression:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      name:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          expression:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      namespace:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          expression:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      verb:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          expression:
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
                                          expression:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      name:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          expression:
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
                                          expression:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      name:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          expression:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                  permission:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      expression:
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
                                    predicate:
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
                                      expression:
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
                                    expression:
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
                                      expression:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                body:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    expression:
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
                                    expression:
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
                                      expression:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                body:
                                  type: object
                                  properties:
                                    selector:
                                      type: string
                                    expression:
                                      type: string
                                    value:
                                      x-kubernetes-preserve-unknown-fields: true
                            success:
                              type: object
                              properties:
                                headers:
                                  type: object
                                  description: Headers to add to an allowed request.
                                  additionalProperties:
                                    type: object
                                    properties:
                                      plain:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          expression:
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
                                                expression:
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
                                                expression:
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
                                            predicate:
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
                                              expression:
                                                type: string
                                              value:
                                                x-kubernetes-preserve-unknown-fields: true
                                          ttl:
                                            default: 60
                                            type: integer
                                filters:
                                  type: object
                                  description: Envoy metadata to add to an allowed request.
                                  additionalProperties:
                                    type: object
                                    properties:
                                      plain:
                                        type: object
                                        properties:
                                          selector:
                                            type: string
                                          expression:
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
                                                expression:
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
                                                expression:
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
                                            predicate:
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
                                              expression:
                                                type: string
                                              value:
                                                x-kubernetes-preserve-unknown-fields: true
                                          ttl:
                                            default: 60
                                            type: integer
                        callbacks:
                          type: object
                          description: Calls to make after the decision.
                          additionalProperties:
                            type: object
                            required:
                              - http
                            properties:
                              http:
                                type: object
                                properties:
                                  url:
                                    type: string
                                  urlExpression:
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
                                      expression:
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
                                        expression:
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
                                        expression:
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
                                    predicate:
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
                                      expression:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  ttl:
                                    default: 60
                                    type: integer
                patterns:
                  type: object
                  description: Conditions that patternRef can name.
                  additionalProperties:
                    type: object
                    required:
                      - allOf
                    properties:
                      allOf:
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
                  description: CEL conditions, all of which must hold.
                  items:
                    type: object
                    required:
                      - predicate
                    properties:
                      predicate:
                        type: string
                        minLength: 1
                rules:
                  type: object
                  properties:
                    authentication:
                      type: object
                      description: Ways to prove an identity. One must succeed; none means anonymous.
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
                            x-kubernetes-validations:
                              - rule: "(has(self.jwksUrl) && self.jwksUrl != '' ? 1 : 0) + (has(self.issuerUrl) && self.issuerUrl != '' ? 1 : 0) <= 1"
                                message: "use only one of: jwksUrl, issuerUrl"
                            properties:
                              jwksUrl:
                                type: string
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
                                    default: ""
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
                              source:
                                type: object
                                x-kubernetes-validations:
                                  - rule: "(has(self.xfccHeader) ? 1 : 0) + (has(self.clientCertHeader) ? 1 : 0) + (has(self.expression) ? 1 : 0) <= 1"
                                    message: "use only one of: xfccHeader, clientCertHeader, expression"
                                properties:
                                  xfccHeader:
                                    type: string
                                  clientCertHeader:
                                    type: string
                                  expression:
                                    type: string
                          plain:
                            type: object
                            properties:
                              selector:
                                type: string
                              expression:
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
                                expression:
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
                                expression:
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
                                predicate:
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
                                  expression:
                                    type: string
                                  value:
                                    x-kubernetes-preserve-unknown-fields: true
                              ttl:
                                default: 60
                                type: integer
                    metadata:
                      type: object
                      description: Data to fetch before authorization.
                      additionalProperties:
                        type: object
                        properties:
                          http:
                            type: object
                            properties:
                              url:
                                type: string
                              urlExpression:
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
                                  expression:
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
                                    expression:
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
                                    expression:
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
                            x-kubernetes-validations:
                              - rule: "(has(self.identitySource) && self.identitySource != '' ? 1 : 0) + (has(self.userInfoUrl) && self.userInfoUrl != '' ? 1 : 0) <= 1"
                                message: "use only one of: identitySource, userInfoUrl"
                            properties:
                              identitySource:
                                type: string
                              userInfoUrl:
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
                                    default: ""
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
                                predicate:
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
                                  expression:
                                    type: string
                                  value:
                                    x-kubernetes-preserve-unknown-fields: true
                              ttl:
                                default: 60
                                type: integer
                    authorization:
                      type: object
                      description: Checks on the request. All that apply must pass.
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
                                    predicate:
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
                                properties:
                                  url:
                                    type: string
                                  urlExpression:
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
                                      expression:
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
                                        expression:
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
                                        expression:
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
                                  expression:
                                    type: string
                                  value:
                                    x-kubernetes-preserve-unknown-fields: true
                              groups:
                                type: array
                                items:
                                  type: string
                              authorizationGroups:
                                type: object
                                properties:
                                  selector:
                                    type: string
                                  expression:
                                    type: string
                                  value:
                                    x-kubernetes-preserve-unknown-fields: true
                              resourceAttributes:
                                type: object
                                properties:
                                  group:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      expression:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  resource:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      expression:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  subresource:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      expression:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  name:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      expression:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  namespace:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      expression:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  verb:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      expression:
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
                                      expression:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  name:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      expression:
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
                                      expression:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                  name:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      expression:
                                        type: string
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                              permission:
                                type: object
                                properties:
                                  selector:
                                    type: string
                                  expression:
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
                                predicate:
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
                                  expression:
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
                                expression:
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
                                  expression:
                                    type: string
                                  value:
                                    x-kubernetes-preserve-unknown-fields: true
                            body:
                              type: object
                              properties:
                                selector:
                                  type: string
                                expression:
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
                                expression:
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
                                  expression:
                                    type: string
                                  value:
                                    x-kubernetes-preserve-unknown-fields: true
                            body:
                              type: object
                              properties:
                                selector:
                                  type: string
                                expression:
                                  type: string
                                value:
                                  x-kubernetes-preserve-unknown-fields: true
                        success:
                          type: object
                          properties:
                            headers:
                              type: object
                              description: Headers to add to an allowed request.
                              additionalProperties:
                                type: object
                                properties:
                                  plain:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      expression:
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
                                            expression:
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
                                            expression:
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
                                        predicate:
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
                                          expression:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      ttl:
                                        default: 60
                                        type: integer
                            filters:
                              type: object
                              description: Envoy metadata to add to an allowed request.
                              additionalProperties:
                                type: object
                                properties:
                                  plain:
                                    type: object
                                    properties:
                                      selector:
                                        type: string
                                      expression:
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
                                            expression:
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
                                            expression:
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
                                        predicate:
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
                                          expression:
                                            type: string
                                          value:
                                            x-kubernetes-preserve-unknown-fields: true
                                      ttl:
                                        default: 60
                                        type: integer
                    callbacks:
                      type: object
                      description: Calls to make after the decision.
                      additionalProperties:
                        type: object
                        required:
                          - http
                        properties:
                          http:
                            type: object
                            properties:
                              url:
                                type: string
                              urlExpression:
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
                                  expression:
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
                                    expression:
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
                                    expression:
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
                                predicate:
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
                                  expression:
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
