/** What Kuadrant's operator generates from 1.0 on, and the policies that only it enforces. */
import { type Fault, risky } from "../../app/fault.ts";
import { defineKind } from "../../cluster/kind.ts";
import { describeObject, type KubeObject } from "../../cluster/object.ts";
import { ifServed, type Reader } from "../../cluster/reader.ts";
import { type Finding, warning } from "../../reconcile/plan.ts";
import { UNENFORCED_KINDS } from "./kinds.ts";

export const KUADRANT_OPERATOR = {
  name: "kuadrant-operator",
  image: "kuadrant-operator",
  deployment: "kuadrant-operator-controller-manager",
};

/** The operator configures its Wasm module with this kind up to 1.4, and with an EnvoyFilter after that. */
export const WasmPlugin = defineKind({
  group: "extensions.istio.io",
  versions: ["v1alpha1"],
  kind: "WasmPlugin",
  plural: "wasmplugins",
});

export function isOperatorObject({ metadata: { labels = {} } }: KubeObject): boolean {
  return labels["kuadrant.io/managed"] === "true";
}

/**
 * Installing a function on a cluster where the operator enforces the policies must not, by itself, have each request
 * checked and counted twice. So a function that has generated nothing yet waits for `sync --adopt`.
 */
export function awaitsAdoption(existing: readonly KubeObject[], foreign: readonly KubeObject[]): boolean {
  const isOperatorFilter = (object: KubeObject) =>
    object.kind === "EnvoyFilter" &&
    isOperatorObject(object) &&
    /^kuadrant-(?:auth|ratelimiting)-/.test(object.metadata.name);
  return existing.length === 0 && foreign.some(isOperatorFilter);
}

export function warnOfOperator(policy: KubeObject): Finding {
  const message =
    "The gateways have the filters of Kuadrant's operator, so the policy is left to it. To move to Meshwright, follow docs/migrating.md.";
  return warning(policy, "NotAdopted", message);
}

export async function listUnenforcedPolicies(reader: Reader): Promise<KubeObject[]> {
  const lists = await Promise.all(UNENFORCED_KINDS.map((kind) => ifServed(reader.list(kind))));
  return lists.flatMap((policies) => policies ?? []);
}

export async function checkUnenforcedPolicies(reader: Reader): Promise<Fault[]> {
  return (await listUnenforcedPolicies(reader)).map((policy) =>
    risky(
      "NotEnforced",
      `Meshwright does not enforce ${describeObject(policy)}.`,
      "Keep its gateway with Kuadrant's operator, or replace it with an AuthPolicy or a RateLimitPolicy.",
    ),
  );
}
