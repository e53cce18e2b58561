/** The inputs of each burst, and what the cluster must hold after it, whoever did the writing. */
import { randomUUID } from "node:crypto";
import { authPolicy } from "../../../functions/auth-policy/function.ts";
import { formatRouteFilterName } from "../../../functions/auth-policy/gateway/objects.ts";
import { CONFIG_LABEL } from "../../../functions/auth-policy/labels.ts";
import { trafficTarget } from "../../../functions/traffic-target/function.ts";
import type { FunctionFactory } from "../../../shared/app/function.ts";
import { sha256 } from "../../../shared/cluster/generated-names.ts";
import { qualifiedName } from "../../../shared/cluster/object.ts";
import { envoyFilter } from "../../../shared/desired/envoy-filter.ts";
import { emitRoutePatch } from "../../../shared/mesh/istio/guard.ts";
import { SOURCES_ANNOTATION } from "../../../shared/mesh/kuadrant/sources.ts";
import { deployedPods } from "../../../shared/mesh/routing/gateway-pods.ts";
import { gateway, gatewayClass, policy, route } from "../../auth-policy/objects.ts";

export interface Workload {
  name: string;
  factory: FunctionFactory;
  crds: string[];
  /** The operator's argument, if that is not `name`. */
  operatorMode?: string;
  operatorEnv?: Record<string, string>;
  /** What is there before the burst, with all that Meshwright generates for it. */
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
    outputs,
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

/** A Gateway's annotation names each of its policies, and has room for about 5,800. */
const ROUTES_PER_GATEWAY = 5000;

/** The Gateways and their class, and `count` routes. Up to the first 5,000 are on the Gateway `edge`. */
export function gatewayRoutes(count: number, routeOf: (name: string, parents: object[], index: number) => object) {
  const gatewayOf = (index: number) => (index < ROUTES_PER_GATEWAY ? "edge" : "second");
  const routes = namesOf("app", count).map((name, index) => routeOf(name, [{ gateway: gatewayOf(index) }], index));
  const gateways = [...new Set(routes.map((_, index) => gatewayOf(index)))].map((name) => gateway(name));
  return { gateways: [gatewayClass(), ...gateways], routes };
}

/** It stands for a lookup key, which depends on the policy's UID, and for that key's version. */
export const ANY_KEY = "LOOKUP-KEY";

const patchRoute = (virtualHost: string, routeName: string) =>
  emitRoutePatch({ virtualHost, routeName, access: { type: "protected", key: ANY_KEY }, checks: [{ requests: true }] });

/**
 * One more route has a policy from the start, so the gateways are guarded and each route has its EnvoyFilter. `outputs`
 * and `marked` are right for up to 5,000 policies, which is what one Gateway gets.
 */
export function authPolicies(count: number, namespaces = 1): Workload {
  const spaces = namesOf("shop", namespaces);
  const places = namesOf("app", count).map((name, index) => ({
    name,
    namespace: spaces[Math.floor((index * namespaces) / count)],
  }));
  const hostOf = (name: string) => `${name}.example.com`;
  const { gateways, routes } = gatewayRoutes(count, (name, parents, index) =>
    route(`${places[index].namespace}/${name}`, [hostOf(name)], undefined, parents),
  );
  const first = route("first", [hostOf("first")]);
  const authentication = keysFor("member");
  const inputs = routes.map((target) => policy(qualifiedName(target.metadata), target, { rules: { authentication } }));
  const configs = places.map(({ namespace, name }) => ({
    apiVersion: "authorino.kuadrant.io/v1beta3",
    kind: "AuthConfig",
    metadata: { namespace, name: `ap-${namespace}-${name}`, ownerReferences: [{ kind: "AuthPolicy", name }] },
    spec: { hosts: [ANY_KEY, ANY_KEY], authentication },
  }));
  const pods = deployedPods("books", "edge");
  const filters = places.map(({ namespace, name }, index) =>
    envoyFilter(
      { namespace: pods.namespace, name: formatRouteFilterName(pods, routes[index]) },
      {
        workloadSelector: { labels: pods.selector },
        priority: 10,
        configPatches: [patchRoute(`${hostOf(name)}:80`, `${namespace}.${name}.0`)],
      },
    ),
  );
  const mark = ({ apiVersion, kind, metadata }, marks, rest = {}) => ({
    apiVersion,
    kind,
    metadata: { ...metadata, ...marks },
    ...rest,
  });
  const conditions = [{ type: "Accepted", status: "True" }, { type: "Enforced" }, { type: "Available" }];
  const everyPolicy = [first.metadata, ...places].map(({ namespace, name }) => ({ Namespace: namespace, Name: name }));
  return {
    name: "auth-policy",
    factory: authPolicy,
    crds: ["istio", "gateway-api", "authorino", "kuadrant"],
    operatorEnv: { ROUTE_PATCH: JSON.stringify(patchRoute("VIRTUAL-HOST", "ROUTE-NAME")) },
    scenery: [
      ...["books", ...spaces].map((name) => namespaceOf(name)),
      ...gateways,
      ...routes,
      first,
      policy("first", first, { rules: { authentication } }),
    ],
    inputs,
    outputs: [...configs, ...filters],
    marked: [
      mark(gateway(), { annotations: { "kuadrant.io/authpolicies": JSON.stringify(everyPolicy) } }),
      ...routes.map((each) => mark(each, { annotations: { "kuadrant.io/authpolicy": qualifiedName(each.metadata) } })),
      ...inputs.map((each) =>
        mark(each, { finalizers: ["authpolicy.kuadrant.io/finalizer"] }, { status: { conditions } }),
      ),
    ],
    edit: (tier, index) => ({
      input: inputs[index],
      patch: { spec: { rules: { authentication: keysFor(tier) } } },
      output: configs[index],
    }),
  };
}

const AUTHORINO_NAMESPACE = "kuadrant-system";

/** The same routes and filters, under `kuadrant.io/v1` policies. */
export function v1AuthPolicies(count: number, namespaces = 1): Workload {
  const older = authPolicies(count, namespaces);
  const asV1 = (object) => (object.kind === "AuthPolicy" ? { ...object, apiVersion: "kuadrant.io/v1" } : object);
  // Only an object that is put straight into etcd keeps this UID.
  const inputs = older.inputs.map((input) => asV1({ ...input, metadata: { ...input.metadata, uid: randomUUID() } }));
  const configs = inputs.map(({ metadata: { namespace, name } }, index) => {
    const sources = [{ namespace, name, target: { kind: "HTTPRoute", name } }];
    const annotations = { [SOURCES_ANNOTATION]: JSON.stringify(sources) };
    const metadata = { namespace: AUTHORINO_NAMESPACE, annotations };
    return { ...older.outputs[index], metadata };
  });
  const withStatus = (kind: string, { apiVersion, metadata: { namespace, name } }, status) => ({
    apiVersion,
    kind,
    metadata: { namespace, name },
    status,
  });
  const affected = { parents: [{}, { conditions: [{ type: "kuadrant.io/AuthPolicyAffected" }] }] };
  const conditions = [{ type: "Accepted", status: "True" }, { type: "Enforced" }];
  return {
    ...older,
    crds: ["istio", "gateway-api", "authorino", "kuadrant-v1"],
    operatorMode: "auth-policy-v1",
    scenery: [namespaceOf(AUTHORINO_NAMESPACE), ...older.scenery.map(asV1)],
    inputs,
    outputs: [...configs, ...older.outputs.slice(count)],
    marked: [
      ...older.marked.filter(({ kind }) => kind === "HTTPRoute").map((each) => withStatus("HTTPRoute", each, affected)),
      ...inputs.map((each) => withStatus("AuthPolicy", each, { conditions })),
    ],
    edit(tier, index) {
      const { metadata } = inputs[index];
      const identity = [qualifiedName(metadata), metadata.uid, "HTTPRoute", metadata.name, null];
      const hash = sha256(JSON.stringify([AUTHORINO_NAMESPACE, [identity]])).slice(0, 32);
      const marks = { name: `meshwright-${hash}`, labels: { [CONFIG_LABEL]: hash } };
      const output = { ...configs[index], metadata: { ...configs[index].metadata, ...marks } };
      return { input: inputs[index], patch: older.edit(tier, index).patch, output };
    },
  };
}
