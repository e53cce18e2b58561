/** The inputs of each burst, and what the cluster must hold after it, whoever did the writing. */
import { authPolicy } from "../../../functions/auth-policy/function.ts";
import { trafficTarget } from "../../../functions/traffic-target/function.ts";
import type { FunctionFactory } from "../../../shared/app/function.ts";
import { gateway, gatewayClass, policy, route } from "../../auth-policy/objects.ts";

export interface Workload {
  name: string;
  factory: FunctionFactory;
  crds: string[];
  /** What is there before the burst. */
  scenery: object[];
  inputs: object[];
  /** The objects that are generated from the inputs. Only the fields given here are compared. */
  outputs: object[];
  /** Likewise, for inputs and scenery that get a status, a finalizer or an annotation. */
  marked: object[];
  /** A change to one input, which revokes what it granted, and the output that shows `mark` afterwards. */
  edit(mark: string, index: number): { input: object; patch: object; output: object };
}

const SMI = "access.smi-spec.io";
const ISTIO = { apiVersion: "security.istio.io/v1", kind: "AuthorizationPolicy" };

/** Of one length, so that lists keep them in order. */
export const namesOf = (prefix: string, count: number) =>
  Array.from({ length: count }, (_, index) => `${prefix}-${String(index).padStart(5, "0")}`);

const namespaceOf = (name: string, labels = {}) => ({
  apiVersion: "v1",
  kind: "Namespace",
  metadata: { name, labels },
});
const account = (name: string) => ({ kind: "ServiceAccount", name });

export function trafficTargets(count: number, namespaces: number): Workload {
  const spaces = namesOf("shop", namespaces);
  const places = namesOf("app", count).map((name, index) => ({
    name,
    namespace: spaces[Math.floor((index * namespaces) / count)],
  }));
  const inputs = places.map((metadata) => ({
    apiVersion: `${SMI}/v1alpha3`,
    kind: "TrafficTarget",
    metadata,
    spec: {
      destination: account(metadata.name),
      sources: [account("web")],
      rules: [{ kind: "HTTPRouteGroup", name: "routes" }],
    },
  }));
  const outputs = places.map(({ name, namespace }) => ({
    ...ISTIO,
    metadata: {
      namespace,
      name: `smi-${name}`,
      annotations: { [`${SMI}/traffic-target`]: name },
      ownerReferences: [{ kind: "TrafficTarget", name }],
    },
    spec: {
      selector: { matchLabels: { [`${SMI}/service-account`]: name } },
      action: "ALLOW",
      rules: [
        {
          from: [{ source: { principals: [`cluster.local/ns/${namespace}/sa/web`] } }],
          to: [{ operation: { methods: ["GET"], paths: ["/items"] } }],
        },
      ],
    },
  }));
  return {
    name: "traffic-target",
    factory: trafficTarget,
    crds: ["istio", "smi"],
    scenery: spaces.flatMap((namespace) => [
      namespaceOf(namespace, { [`${SMI}/default-deny`]: "true" }),
      {
        apiVersion: "specs.smi-spec.io/v1alpha4",
        kind: "HTTPRouteGroup",
        metadata: { namespace, name: "routes" },
        spec: { matches: [{ name: "read", pathRegex: "/items$", methods: ["GET"] }] },
      },
    ]),
    inputs,
    outputs: [
      ...spaces.map((namespace) => ({
        ...ISTIO,
        metadata: { namespace, name: "smi.default-deny" },
        spec: { action: "ALLOW" },
      })),
      ...outputs,
    ],
    marked: [],
    edit: (mark, index) => ({
      input: inputs[index],
      patch: { spec: { sources: [account(mark)] } },
      output: outputs[index],
    }),
  };
}

/** With Authorino's defaults, which Meshwright writes out and the operator would not. */
const keysFor = (tier: string) => ({
  keys: { apiKey: { selector: { matchLabels: { tier } }, allNamespaces: false }, priority: 0, metrics: false },
});

/** A Gateway's annotation names each of its policies, and has room for about 6,000. */
const ROUTES_PER_GATEWAY = 5000;

/** The Gateways and their class, and `count` routes. Up to the first 5,000 are on the Gateway `edge`. */
export function gatewayRoutes(count: number, routeOf: (name: string, parents: object[]) => object) {
  const gatewayOf = (index: number) => (index < ROUTES_PER_GATEWAY ? "edge" : "second");
  const routes = namesOf("app", count).map((name, index) => routeOf(name, [{ gateway: gatewayOf(index) }]));
  const gateways = [...new Set(routes.map((_, index) => gatewayOf(index)))].map((name) => gateway(name));
  return { gateways: [gatewayClass(), ...gateways], routes };
}

/** `outputs` and `marked` are those of one Gateway. */
export function authPolicies(count: number): Workload {
  const namespace = "books";
  const names = namesOf("app", count);
  const hostOf = (name: string) => `${name}.example.com`;
  const { gateways, routes } = gatewayRoutes(count, (name, parents) => route(name, [hostOf(name)], undefined, parents));
  const authentication = keysFor("member");
  const inputs = routes.map((target) => policy(target.metadata.name, target, { rules: { authentication } }));
  const anyPath = { selector: "request.url_path", operator: "matches", value: ".*" };
  const configs = names.map((name) => ({
    apiVersion: "authorino.kuadrant.io/v1beta3",
    kind: "AuthConfig",
    metadata: { namespace, name: `ap-books-${name}`, ownerReferences: [{ kind: "AuthPolicy", name }] },
    spec: { hosts: [hostOf(name)], when: [{ any: [{ any: [{ all: [anyPath] }] }] }], authentication },
  }));
  const atGateway = names.map((name) => ({
    ...ISTIO,
    metadata: { namespace, name: `on-edge-using-${name}`, labels: { "kuadrant.io/authpolicy": name, gateway: "edge" } },
    spec: {
      targetRefs: [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge" }],
      action: "CUSTOM",
      provider: { name: "kuadrant-authorization" },
      rules: [{ to: [{ operation: { hosts: [hostOf(name), `${hostOf(name)}:*`], paths: ["/*"] } }] }],
    },
  }));
  const mark = ({ apiVersion, kind, metadata }, marks, rest = {}) => ({
    apiVersion,
    kind,
    metadata: { ...metadata, ...marks },
    ...rest,
  });
  const conditions = [{ type: "Accepted", status: "True" }, { type: "Enforced" }, { type: "Available" }];
  const everyPolicy = JSON.stringify(names.map((Name) => ({ Namespace: namespace, Name })));
  const middle = Math.floor(count / 2);
  return {
    name: "auth-policy",
    factory: authPolicy,
    crds: ["istio", "gateway-api", "authorino", "kuadrant"],
    scenery: [namespaceOf(namespace), ...gateways, ...routes],
    inputs,
    outputs: [...configs, ...atGateway],
    marked: [
      mark(gateway(), { annotations: { "kuadrant.io/authpolicies": everyPolicy } }),
      ...routes.map((each) => mark(each, { annotations: { "kuadrant.io/authpolicy": `books/${each.metadata.name}` } })),
      ...inputs.map((each) =>
        mark(each, { finalizers: ["authpolicy.kuadrant.io/finalizer"] }, { status: { conditions } }),
      ),
    ],
    edit: (tier) => ({
      input: inputs[middle],
      patch: { spec: { rules: { authentication: keysFor(tier) } } },
      output: configs[middle],
    }),
  };
}
