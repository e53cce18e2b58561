apiVersion: eventing.knative.dev/v1
kind: Broker
metadata:
  name: meshwright
  namespace: meshwright
  labels:
    app.kubernetes.io/part-of: meshwright
  annotations:
    eventing.knative.dev/broker.class: MTChannelBasedBroker
    # The default channel would hold a source's whole watch through every retry of one event.
    messaging.knative.dev/async-handler: "true"
spec:
  # No dead-letter sink: the sweep repairs whatever is given up on.
  delivery:
    retry: 8
    backoffPolicy: exponential
    backoffDelay: PT0.5S
    timeout: PT40S
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: traffic-target
  namespace: meshwright
  labels:
    app.kubernetes.io/part-of: meshwright
    meshwright.io/function: traffic-target
spec:
  broker: meshwright
  filter:
    attributes: { function: traffic-target }
  subscriber:
    ref: { apiVersion: serving.knative.dev/v1, kind: Service, name: traffic-target }
    audience: meshwright.io/meshwright
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: auth-policy
  namespace: meshwright
  labels:
    app.kubernetes.io/part-of: meshwright
    meshwright.io/function: auth-policy
spec:
  broker: meshwright
  filter:
    attributes: { function: auth-policy }
  subscriber:
    ref: { apiVersion: serving.knative.dev/v1, kind: Service, name: auth-policy }
    audience: meshwright.io/meshwright
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: route
  namespace: meshwright
  labels:
    app.kubernetes.io/part-of: meshwright
    meshwright.io/function: route
spec:
  broker: meshwright
  filter:
    attributes: { function: route }
  subscriber:
    ref: { apiVersion: serving.knative.dev/v1, kind: Service, name: route }
    audience: meshwright.io/meshwright
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: override-policy
  namespace: meshwright
  labels:
    app.kubernetes.io/part-of: meshwright
    meshwright.io/function: override-policy
spec:
  broker: meshwright
  filter:
    attributes: { function: override-policy }
  subscriber:
    ref: { apiVersion: serving.knative.dev/v1, kind: Service, name: override-policy }
    audience: meshwright.io/meshwright
