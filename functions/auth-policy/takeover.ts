/**
 * Taking over from host-based protection: the objects of kuadrant-operator, and of Meshwright before it had guards. There
 * each policy has a CUSTOM policy that lists hosts and paths, and an AuthConfig that Authorino finds by `Host`.
 *
 * Both mechanisms are in force for a while, so that each request is checked by at least one:
 *
 * 1. Each AuthConfig gains its lookup key. For a request without that key, it keeps its hostnames and its conditions.
 * 2. Once Authorino has loaded a key, the policy's routes get their patches.
 * 3. Once all routes have them, the guard gets its DENY policy, and the host-based Istio objects go.
 * 4. The AuthConfigs drop their hostnames.
 */
import * as z from "zod";
import { fallbackName, fitName, shortHash } from "../../shared/cluster/generated-names.ts";
import { isKind } from "../../shared/cluster/kind.ts";
import type { KubeObject } from "../../shared/cluster/object.ts";
import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { switchedOn } from "../../shared/desired/istio.ts";
import { listConfigHosts, readReadiness } from "../../shared/mesh/authorino/auth-config.ts";
import { equals } from "../../shared/mesh/authorino/patterns.ts";
import { KEY_SELECTOR, TAG_CONDITION } from "../../shared/mesh/authorino/route-keys.ts";
import { OPEN_TAG, PROTECTED_TAG } from "../../shared/mesh/istio/guard.ts";
import { readSources, type Source } from "../../shared/mesh/kuadrant/sources.ts";
import type { Topology } from "../../shared/mesh/routing/nodes.ts";
import { cloneJson, equalJson, type JsonObject } from "../../shared/patch/json.ts";
import { unique } from "../../shared/runtime/collections.ts";
import type { Generated } from "./generated.ts";
import { labelKey } from "./labels.ts";
import type { Policy } from "./policy/read.ts";

export interface ConfigSpec extends JsonObject {
  hosts?: readonly string[];
  when?: readonly unknown[];
  authorization?: JsonObject;
}

/** The authorization rule that no request passes. A host-based AuthConfig has one for other policies' hostnames. */
export const DENY_RULE_NAME = "kuadrant-deny";

/** A host-based AuthConfig may have this annotation, which is taken off. */
export const RETIRED_ANNOTATION = "kuadrant.io/waiting-for";

/** It ends the name under which a denial of the host-based AuthConfig is kept. */
const BY_HOST = "-for-host-based-requests";

const conditions = z.array(z.unknown());
const storedSpec = z.object({
  when: conditions.default([]),
  authorization: z.record(z.string(), z.looseObject({ when: conditions.default([]) })).default({}),
});
const branch = z.object({ all: conditions });
const twoBranches = z.tuple([z.object({ any: z.tuple([branch, branch]) })]);

/** The conditions for requests without the key, if `keepHostnames` has written this AuthConfig. */
function readKeylessBranch(config: KubeObject): unknown[] | undefined {
  const [keyed, keyless] = twoBranches.safeParse(storedSpec.safeParse(config.spec).data?.when).data?.[0].any ?? [];
  return equalJson(keyed?.all[0], equals(KEY_SELECTOR, listConfigHosts(config)[0] ?? "")) ? keyless?.all : undefined;
}

/** Whether an AuthConfig serves host-based objects, alone or beside a guard. */
export function isHostBased(config: KubeObject | undefined): boolean {
  return config !== undefined && (readSources(config).length === 0 || readKeylessBranch(config) !== undefined);
}

/** Step 1. `stored` is the host-based AuthConfig, or what this function has made of it in an earlier pass. */
export function keepHostnames(spec: ConfigSpec, stored: KubeObject, key: string): ConfigSpec {
  if (!isHostBased(stored)) return spec;
  const hasKey = equals(KEY_SELECTOR, key);
  const lacksKey = { ...hasKey, operator: "neq" };
  const old = storedSpec.safeParse(stored.spec).data ?? storedSpec.parse({});

  // An earlier pass has put its test of the key first, and the key may have changed since.
  const keylessBranch = readKeylessBranch(stored);
  const forKeyless = (when: readonly unknown[]) => [lacksKey, ...when.slice(keylessBranch ? 1 : 0)];
  const earlierKey = keylessBranch ? (listConfigHosts(stored)[0] ?? key) : key;

  const authorization = { ...spec.authorization };
  for (const [name, rule] of Object.entries(old.authorization)) {
    const isDenial = keylessBranch ? name.endsWith(BY_HOST) : name.replace(/-+$/, "") === DENY_RULE_NAME;
    if (isDenial) authorization[keylessBranch ? name : name + BY_HOST] = { ...rule, when: forKeyless(rule.when) };
  }
  return {
    ...spec,
    hosts: [...(spec.hosts ?? []), ...listConfigHosts(stored).filter((host) => !host.startsWith(earlierKey))],
    when: [{ any: [{ all: [hasKey, ...(spec.when ?? [])] }, { all: forKeyless(keylessBranch ?? old.when) }] }],
    authorization: Object.keys(authorization).length > 0 ? authorization : undefined,
  };
}

/**
 * Step 2. Until Authorino has the key, a patch would have working requests refused. An AuthConfig that Authorino rejects,
 * or has never reported on, serves no such requests, so nothing waits for it.
 */
export function awaitsAuthorino(stored: KubeObject | undefined, key: string): boolean {
  const { ready, explanation, isRejected, linked } = readReadiness(stored);
  const isServed = (ready || explanation !== undefined) && !isRejected;
  return isHostBased(stored) && isServed && !linked.has(key);
}

const condition = z.looseObject({ key: z.string(), notValues: z.array(z.string()).optional() });
const hostBasedSpec = z.looseObject({
  action: z.enum(["CUSTOM", "DENY"]),
  rules: z.array(z.looseObject({ when: z.array(condition).optional() })),
});

/**
 * Also step 2. Returns a host-based AuthorizationPolicy as it must be beside the new patches, and `undefined` for any
 * other object. A CUSTOM policy stops sending open requests to Authorino, which would judge them under their route's key.
 * A DENY policy, which refuses all but the tags that it knows, learns the tag `protected`.
 */
export function respectTags(object: KubeObject): KubeObject | undefined {
  const spec = isKind(object, AuthorizationPolicy) ? hostBasedSpec.safeParse(cloneJson(object.spec)).data : undefined;
  if (!spec) return undefined;
  for (const rule of spec.rules) {
    const tagTests = rule.when?.filter(({ key }) => key === TAG_CONDITION) ?? [];
    if (spec.action === "DENY") {
      for (const test of tagTests) test.notValues &&= unique([...test.notValues, PROTECTED_TAG]);
    } else if (tagTests.length === 0) {
      rule.when = [...(rule.when ?? []), { key: TAG_CONDITION, notValues: [OPEN_TAG] }];
    }
  }
  return { ...switchedOn(object), spec };
}

/** The `labelKey` of the Gateway that a host-based object was written for. */
export function readGatewayLabels({ metadata: { labels = {} } }: KubeObject): string {
  return labelKey({ namespace: labels["gateway-namespace"], name: labels.gateway ?? "" });
}

/** The target that a policy's host-based objects protect, which their names tell: `on-GATEWAY` or `on-GATEWAY-using-ROUTE`. */
export function findHostBasedTarget(
  policy: Policy,
  generated: Generated,
  topology: Topology,
): Source["target"] | undefined {
  for (const { metadata } of generated.hostBased.get(policy.labelKey) ?? []) {
    const { gateway = "", "gateway-namespace": gatewayNamespace } = metadata.labels ?? {};
    const hasName = (name: string) => [fitName(name), fallbackName(fitName(name))].includes(metadata.name);
    const isLocal = gatewayNamespace === policy.namespace;
    if (isLocal && hasName(`on-${gateway}`)) return { kind: "Gateway", name: gateway };

    const route = [...topology.routes.values()].find(({ namespace, key, object }) => {
      const name = `on-${gateway}-using-${object.metadata.name}`;
      return namespace === policy.namespace && hasName(isLocal ? name : `${name}-${shortHash(key)}`);
    });
    if (route) return { kind: "HTTPRoute", name: route.object.metadata.name };
  }
  return undefined;
}
