import { trafficTarget } from "../../../functions/traffic-target/function.ts";
import { ACCOUNT_LABEL } from "../../../shared/desired/smi.ts";
import { formatPrincipal } from "../../../shared/mesh/istio/mesh.ts";
import { createAuthorizer } from "../../istio/authorizer.ts";
import type { Random } from "../random.ts";
import { type World, withoutMarks } from "../world.ts";
import { namesake, object, ofKind, remembering } from "./objects.ts";

const DEFAULT_DENY = "access.smi-spec.io/default-deny";
const ACCOUNTS = ["api", "db"];
const CALLERS = ["web", "job"];
const REQUESTS = [
  { port: 80, http: { method: "GET", path: "/read" } },
  { port: 80, http: { method: "POST", path: "/write" } },
  { port: 81 },
];

const account = (name: string) => ({ kind: "ServiceAccount", name });

const pod = (name: string, serviceAccountName: string, labels = {}) =>
  object("v1/Pod", `shop/${name}`, {
    metadata: { labels },
    spec: { serviceAccountName, containers: [{ name: "app", image: "app" }] },
  });

function target(random: Random) {
  const destination = account(random.pick(ACCOUNTS));
  const rules = [
    { kind: "HTTPRouteGroup", name: "routes", matches: random.pick([undefined, ["one"], ["two"]]) },
    { kind: "TCPRoute", name: "ports" },
  ];
  const spec = { destination, sources: random.some(CALLERS).map(account), rules: random.some(rules) };
  const flaw = random.weighted(
    [12, () => ({})],
    [1, () => ({ destination: { ...destination, kind: "Deployment" } })],
    [1, () => ({ destination: { ...destination, namespace: "elsewhere" } })],
    [1, () => ({ sources: "everyone" })],
  );
  const place = `shop/${random.pick(["t1", "t2", "t3"])}`;
  return object("access.smi-spec.io/v1alpha3/TrafficTarget", place, { spec: { ...spec, ...flaw } });
}

function group(random: Random) {
  const matches = ["one", "two"].map((name) => ({
    name,
    pathRegex: random.pick(["/read", "/write$", ".*", "/w[a-z]+"]),
    methods: random.some(["GET", "POST"]),
  }));
  const spec = { matches: random.chance(0.1) ? "all" : random.some(matches) };
  return object("specs.smi-spec.io/v1alpha4/HTTPRouteGroup", "shop/routes", { spec });
}

function latePod(random: Random) {
  const name = random.pick(ACCOUNTS);
  // It may have missed the webhook, and may then carry any label.
  return pod(`${name}-late`, name, random.pick([{}, { [ACCOUNT_LABEL]: name }, { [ACCOUNT_LABEL]: "db" }]));
}

const tcpRoute = (ports: number[]) =>
  object("specs.smi-spec.io/v1alpha4/TCPRoute", "shop/ports", { spec: { matches: { ports } } });

const namespace = (labels = {}) => object("v1/Namespace", "shop", { metadata: { labels } });

/** Such a Pod has another account's grants until it is relabelled. That is a known window, so it counts as open. */
const hasFalseLabel = ({ metadata: { labels = {} }, spec }) =>
  ACCOUNT_LABEL in labels && labels[ACCOUNT_LABEL] !== spec.serviceAccountName;

function passing(objects) {
  const authorizer = createAuthorizer(objects);
  return ofKind(objects, "Pod").flatMap((pod) => {
    const { name, labels = {} } = pod.metadata;
    const workload = (hasFalseLabel(pod) ? createAuthorizer([]) : authorizer).at({ namespace: "shop", labels });
    return [...CALLERS, "stranger"].flatMap((caller) =>
      REQUESTS.filter(
        (request) => workload.judge({ ...request, principal: formatPrincipal("shop", caller) }).verdict !== "deny",
      ).map(({ port, http }) => `${caller} to the Pod ${name}, ${http?.path ?? port}`),
    );
  });
}

/** No target names the stranger. It stays out of each account that has had a target, without the help of default deny. */
function neverOpens(inputs) {
  const { labels = {} } = ofKind(inputs, "Namespace").find(({ metadata }) => metadata.name === "shop")?.metadata ?? {};
  if (DEFAULT_DENY in labels) return [];
  return ofKind(inputs, "TrafficTarget", "shop")
    .map(({ spec }) => spec.destination)
    .filter(({ kind, namespace }) => kind === "ServiceAccount" && !namespace)
    .map(({ name }) => `stranger to the Pod ${name}, /read`);
}

export const trafficTargetWorld: World = {
  factories: [trafficTarget],
  scenery: [namespace(), ...ACCOUNTS.map((name) => pod(name, name))],
  input: (random) =>
    random.weighted(
      [10, () => target(random)],
      [4, () => group(random)],
      [2, () => tcpRoute(random.some([80, 81]))],
      [3, () => namespace(random.pick([{}, { [DEFAULT_DENY]: random.pick(["true", "true", "True", "ture"]) }]))],
      [1, () => latePod(random)],
      [1, () => namesake(`shop/${random.pick(["smi-t1", "smi.default-deny", "smi.closed-api"])}`)],
    ),
  revise(input, random) {
    if (input.kind === "Pod" && input.metadata.namespace === "shop") return latePod(random);
    if (input.kind !== "TrafficTarget") return undefined;
    const { spec } = target(random);
    return { ...input, spec: random.chance(0.8) ? { ...spec, destination: input.spec.destination } : spec };
  },
  busyTenant: (edits) => [
    object("specs.smi-spec.io/v1alpha4/TCPRoute", "busy/busy-ports"),
    object("access.smi-spec.io/v1alpha3/TrafficTarget", "busy/busy", {
      spec: {
        destination: account("busy"),
        sources: [account(`caller-${edits}`)],
        rules: [{ kind: "TCPRoute", name: "busy-ports" }],
      },
    }),
  ],
  dataPlane() {
    const judge = remembering(passing);
    return (objects) => judge([...ofKind(objects, "Pod", "shop"), ...ofKind(objects, "AuthorizationPolicy", "shop")]);
  },
  neverOpens,
  remembers: ({ metadata }) => metadata.labels?.["access.smi-spec.io/closed-account"] !== undefined,
  withoutOurs: (found) => withoutMarks(found, ...(found.kind === "Pod" ? [ACCOUNT_LABEL] : [])),
  dependsOnHistory: ({ object, severity }) => object.metadata.namespace === "shop" && severity === "error",
};
