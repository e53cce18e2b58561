import { route } from "../../../functions/route/function.ts";
import { createAuthorizer } from "../../istio/authorizer.ts";
import type { Random } from "../random.ts";
import { type World, withoutMarks } from "../world.ts";
import { namesake, object, ofKind, remembering } from "./objects.ts";

const HOSTS = ["a.toys.example", "b.toys.example"];
const BACKENDS = ["blue", "green"];
const PATHS = ["/", "/admin"];

const service = (name: string, app = name, targetPort = 8080) =>
  object("v1/Service", `toys/${name}`, {
    spec: { selector: { app }, ports: [{ name: "http", port: 80, targetPort }] },
  });

const limitador = (port = 8081) =>
  object("limitador.kuadrant.io/v1alpha1/Limitador", "kuadrant-system/limitador", {
    spec: {
      listener: { grpc: { port } },
      limits: [{ name: "theirs", namespace: "billing", max_value: 5, seconds: 1, conditions: [], variables: [] }],
    },
  });

function openShiftRoute(random: Random) {
  const [to, ...others] = random.some(BACKENDS).map((name) => ({ kind: "Service", name }));
  const metadata = {
    labels: {
      "kuadrant.io/managed": random.pick([undefined, "false", "false", "True", "ture", ...Array(15).fill("true")]),
    },
    annotations: {
      "kuadrant.io/auth-provider": random.pick([undefined, "", "other", ...Array(6).fill("authorino")]),
      "kuadrant.io/ratelimitpolicy": random.pick([undefined, undefined, "basic", "basic", "gold"]),
    },
  };
  const spec = {
    host: random.pick(HOSTS),
    path: random.pick([undefined, undefined, "/admin"]),
    to,
    alternateBackends: others,
    wildcardPolicy: random.chance(0.1) ? "Subdomain" : "None",
    port: random.chance(0.05) ? { targetPort: "unknown" } : undefined,
  };
  return object("route.openshift.io/v1/Route", `toys/${random.pick(["r1", "r2", "r3"])}`, { metadata, spec });
}

function rateLimitPolicy(random: Random) {
  const action = { generic_key: { descriptor_key: "plan", descriptor_value: random.pick(["free", "paid", ""]) } };
  const limit = {
    namespace: "preauth",
    max_value: random.pick([1, 2, -1]),
    seconds: 10,
    conditions: [],
    variables: [],
  };
  const spec = {
    rateLimits: random.chance(0.1) ? "many" : [{ stage: random.pick(["PREAUTH", "BOTH"]), actions: [action] }],
    limits: [limit],
  };
  return object("apim.kuadrant.io/v1alpha1/RateLimitPolicy", `toys/${random.pick(["basic", "gold"])}`, { spec });
}

/** The router picks the longest path, and sends the request to every Pod that the Route's Services select. */
function destinations(objects, host: string, path: string) {
  const routes = ofKind(objects, "Route").filter(
    ({ spec }) => (spec.host === host || spec.wildcardPolicy === "Subdomain") && path.startsWith(spec.path ?? "/"),
  );
  const longest = Math.max(...routes.map(({ spec }) => spec.path?.length ?? 0));
  const names = routes
    .filter(({ spec }) => (spec.path?.length ?? 0) === longest && !spec.port)
    .flatMap(({ spec }) => [spec.to, ...spec.alternateBackends].map(({ name }) => name));
  return ofKind(objects, "Service")
    .filter(({ metadata }) => names.includes(metadata.name))
    .map(({ spec }) => ({ labels: spec.selector, port: spec.ports[0].targetPort }));
}

function passing(objects) {
  const authorizer = createAuthorizer(objects);
  return HOSTS.flatMap((host) =>
    PATHS.flatMap((path) =>
      destinations(objects, host, path).flatMap(({ labels, port }) => {
        const request = { principal: null, port, http: { method: "GET", host, path } };
        const { possible } = authorizer.at({ namespace: "toys", labels }).judge(request);
        return possible.includes("allow") ? `${host}${path} to ${labels.app}:${port}, unchecked` : [];
      }),
    ),
  );
}

export const routeWorld: World = {
  factories: [route],
  scenery: [object("v1/Namespace", "toys"), limitador(), ...BACKENDS.map((name) => service(name))],
  input: (random) =>
    random.weighted(
      [12, () => openShiftRoute(random)],
      [4, () => rateLimitPolicy(random)],
      [3, () => service(random.pick(BACKENDS), random.pick(BACKENDS), random.pick([8080, 9090]))],
      [1, () => limitador(random.pick([8081, 9091]))],
      [1, () => namesake("toys/r1")],
    ),
  busyTenant: (edits) => [
    object("v1/Service", "busy/busy", { spec: service("busy").spec }),
    object("route.openshift.io/v1/Route", "busy/busy", {
      metadata: {
        labels: { "kuadrant.io/managed": "true" },
        annotations: { "kuadrant.io/auth-provider": `p${edits}` },
      },
      spec: { host: "busy.example", to: { kind: "Service", name: "busy" } },
    }),
  ],
  dataPlane() {
    const judge = remembering(passing);
    return (objects) =>
      judge(["Route", "Service", "AuthorizationPolicy"].flatMap((kind) => ofKind(objects, kind, "toys")));
  },
  withoutOurs(found) {
    if (found.kind !== "Limitador") return withoutMarks(found, "kuadrant.io/route");
    const limits = found.spec.limits.filter(({ name }) => !name.startsWith("rlp/"));
    return withoutMarks({ ...found, spec: { ...found.spec, limits } });
  },
  dependsOnHistory: ({ object, severity, reason }) =>
    object.metadata.namespace === "toys" &&
    (severity === "error" || reason === "NoWorkload" || reason === "LimitadorNotFound"),
};
