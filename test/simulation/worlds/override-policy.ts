import { overridePolicy } from "../../../functions/override-policy/function.ts";
import type { FunctionFactory } from "../../../shared/index.ts";
import type { Random } from "../random.ts";
import { type World, withoutMarks } from "../world.ts";
import { object } from "./objects.ts";

const SERVICE = "https://inventory.example";
const OPT_IN = { "kinitiras.kcloudlabs.io/webhook": "enabled" };
const LABELS = ["team", "tier"];

/** The real function, with a token service that answers from memory, and refuses one password. */
const withTokenService: FunctionFactory = (runtime, env) => {
  const { reconcilers, ...rest } = overridePolicy(runtime, env);
  const call = async ({ password }) => {
    if (password === "wrong") throw new Error("the service answered 401");
    return { token: `token-for-${password}`, fetchedAt: 0, expireAt: 4e12 };
  };
  // Time stands still for tokens, or a retry that falls due would look like a cluster that has not settled.
  const timeless = (reconciler) => (observed, context) => reconciler.plan(observed, { ...context, now: 0 });
  return {
    ...rest,
    reconcilers: reconcilers.map((reconciler) => ({ ...reconciler, call, plan: timeless(reconciler) })),
  };
};

const configMap = (name: string, labels: object, data = { key: "value" }) =>
  object("v1/ConfigMap", `apps/${name}`, { metadata: { labels }, data });

function labelRule(random: Random) {
  const plaintext = [{ op: "add", path: `/metadata/labels/${random.pick(LABELS)}`, value: random.pick(["a", "b"]) }];
  const unstable = [{ op: "remove", path: "/data/absent" }];
  return { targetOperations: ["UPDATE"], overriders: { plaintext: random.chance(0.1) ? unstable : plaintext } };
}

/** It runs on CREATE alone, so it needs a token and no stored object makes it call. */
function tokenRule(random: Random) {
  const auth = { authUrl: `${SERVICE}/token`, username: "mesh", password: random.pick(["one", "two", "wrong"]) };
  const valueRef = { from: "http", path: "body.owner", http: { url: `${SERVICE}/owner`, method: "GET", auth } };
  const template = { type: "annotations", operation: "add", path: "owner", valueRef };
  return { targetOperations: ["CREATE"], overriders: { template } };
}

function policy(random: Random) {
  const spec = {
    resourceSelectors: [{ apiVersion: "v1", kind: "ConfigMap" }],
    overrideRules: random.chance(0.1) ? "all" : random.some([labelRule(random), tokenRule(random)]),
  };
  return random.chance(0.5)
    ? object("policy.kcloudlabs.io/v1alpha1/ClusterOverridePolicy", random.pick(["p1", "p2"]), { spec })
    : object("policy.kcloudlabs.io/v1alpha1/OverridePolicy", "apps/p3", { spec });
}

/** A mirrored token and its expiry are ours. */
const withoutMirrors = (spec) =>
  JSON.parse(JSON.stringify(spec, (key, value) => (/^(token|expireAt)$/.test(key) ? undefined : value)));

export const overridePolicyWorld: World = {
  factories: [withTokenService],
  env: {
    MESHWRIGHT_HTTP_ALLOW: SERVICE,
    MESHWRIGHT_HTTP_ALLOW_NAMESPACES: "apps",
    MESHWRIGHT_MIRROR_TOKENS: "true",
    MESHWRIGHT_ADMIT_EXISTING: "v1/ConfigMap",
  },
  scenery: [object("v1/Namespace", "apps"), object("v1/Secret", "meshwright/theirs", { data: { key: "eA==" } })],
  input: (random) =>
    random.weighted(
      [3, () => policy(random)],
      [2, () => configMap(random.pick(["c1", "c2"]), OPT_IN, { key: random.pick(["x", "y"]) })],
      [0.5, () => configMap("outside", {})],
    ),
  // Admission decides no request in the mesh.
  dataPlane: () => () => [],
  withoutOurs(found) {
    if (found.kind.endsWith("OverridePolicy")) return withoutMarks({ ...found, spec: withoutMirrors(found.spec) });
    const optedIn = found.kind === "ConfigMap" && found.metadata.name !== "outside";
    return withoutMarks(found, ...(optedIn ? LABELS : []));
  },
  dependsOnHistory: ({ object }) => object.kind.endsWith("OverridePolicy"),
};
