/** The Broker that ApiServerSources may send through. Pings never do, since the next one is their retry. */
import { typeMeta } from "../cluster/kind.ts";
import type { KubeObject } from "../cluster/object.ts";
import { Broker, Trigger } from "./kinds.ts";
import { type FunctionInstall, INSTALL_LABELS, installMetadata } from "./names.ts";
import { functionSink } from "./sources.ts";

const NAME = "meshwright";

export function broker(namespace: string): KubeObject {
  const annotations = {
    "eventing.knative.dev/broker.class": "MTChannelBasedBroker",
    // The default channel would hold a source's whole watch through every retry of one event.
    "messaging.knative.dev/async-handler": "true",
  };
  // There is no dead-letter sink, because the sweep repairs whatever is given up on.
  const delivery = { retry: 8, backoffPolicy: "exponential", backoffDelay: "PT0.5S", timeout: "PT40S" };
  return {
    ...typeMeta(Broker),
    metadata: { name: NAME, namespace, labels: INSTALL_LABELS, annotations },
    spec: { delivery },
  };
}

/** Sources share one `source` attribute, and several watch the same kind, so each says whom its events are for. */
export function brokerDestination({ name }: FunctionInstall) {
  return { sink: { ref: { ...typeMeta(Broker), name: NAME } }, ceOverrides: { extensions: { function: name } } };
}

export function trigger(install: FunctionInstall): KubeObject {
  return {
    ...typeMeta(Trigger),
    metadata: installMetadata(install, install.name),
    spec: { broker: NAME, filter: { attributes: { function: install.name } }, subscriber: functionSink(install) },
  };
}
