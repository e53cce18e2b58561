/** The places in a policy that need a fetched token. */
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { cloneJson, type JsonObject } from "../../../shared/patch/json.ts";
import type { MergePatch } from "../../../shared/patch/merge-patch.ts";
import { timestamp } from "../../../shared/runtime/clock.ts";
import { ClusterValidatePolicy } from "../policy/kinds.ts";
import { readOverrideSpec, readValidateSpec } from "../policy/read.ts";
import type { Auth, Reference } from "../policy/schema.ts";
import type { Token } from "./stored.ts";

export interface Use {
  /** From the policy to the `http` of a reference. */
  path: readonly (string | number)[];
  auth: Auth;
}

/** `undefined` when the policy cannot be read, which is not the same as needing no token. */
export function findUses(policy: KubeObject): Use[] | undefined {
  if (policy.kind === ClusterValidatePolicy.kind) {
    return readValidateSpec({ spec: policy.spec }).spec?.validateRules.flatMap(({ template }, index) =>
      (["dataRef", "valueRef"] as const).flatMap((side) =>
        useIn(template?.condition?.[side], ["validateRules", index, "template", "condition", side]),
      ),
    );
  }
  return readOverrideSpec({ spec: policy.spec }).spec?.overrideRules.flatMap(({ overriders }, index) =>
    useIn(overriders.template?.valueRef, ["overrideRules", index, "overriders", "template", "valueRef"]),
  );
}

function useIn(reference: Reference | undefined, path: Use["path"]): Use[] {
  const auth = reference?.from === "http" ? reference.http?.auth : undefined;
  return auth?.authUrl && !auth.staticToken ? [{ path: ["spec", ...path, "http"], auth }] : [];
}

/** The patch that puts each token where kinitiras would. A merge patch can only replace the list of rules whole. */
export function mirrorPatch(policy: KubeObject, tokens: ReadonlyMap<Use, Token>): MergePatch {
  const patch = cloneJson({ spec: policy.spec });
  for (const [{ path }, { token, expireAt }] of tokens) {
    const auth = [...path, "auth"].reduce<JsonObject>((parent, step) => parent[step] as JsonObject, patch);
    Object.assign(auth, { token, expireAt: timestamp(expireAt) });
  }
  return patch;
}
