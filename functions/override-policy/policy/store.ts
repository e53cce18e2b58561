/** The cluster's policies, compiled and indexed. A warm store makes no API call, and compiles only what changed. */
import type { Kind } from "../../../shared/cluster/kind.ts";
import { createListCache, withoutBulkyMetadata } from "../../../shared/cluster/list-cache.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import type { Runtime } from "../../../shared/cluster/runtime.ts";
import { cached } from "../../../shared/runtime/collections.ts";
import type { OverrideSettings } from "../settings.ts";
import { compileOverridePolicy, compileValidatePolicy, type Policy } from "./compile.ts";
import { ClusterOverridePolicy, ClusterValidatePolicy, OverridePolicy } from "./kinds.ts";
import { isEnforced } from "./opt-in.ts";
import { indexPolicies } from "./policy-index.ts";

export type PolicyStores = ReturnType<typeof createPolicyStores>;

/** `onCue` is called for each policy that turns out to hold CUE. */
export function createPolicyStores(runtime: Runtime, { readable, optIn }: OverrideSettings, onCue: () => void) {
  function createStore<Part, View>(
    kind: Kind,
    compile: (stored: KubeObject, readable: readonly Kind[]) => Policy<Part>,
    buildView: (policies: Policy<Part>[]) => View,
  ) {
    // Compiling a policy as it arrives starts the evaluators before the first review needs them.
    const cache = createListCache(runtime, kind, {
      trim: (stored) => compileOnce(withoutBulkyMetadata(stored)).stored,
    });
    const compiled = new WeakMap<KubeObject, Policy<Part>>();
    let current: { list: readonly KubeObject[]; view: View } | undefined;

    function compileOnce(stored: KubeObject): Policy<Part> {
      return cached(compiled, stored, () => {
        const policy = compile(stored, readable);
        if (policy.report.programs.length > 0) onCue();
        return policy;
      });
    }

    return {
      async read(signal?: AbortSignal): Promise<View> {
        const list = await cache.read(signal);
        if (current?.list !== list) current = { list, view: buildView(list.map(compileOnce)) };
        return current.view;
      },
      close: () => cache.close(),
    };
  }

  return {
    cluster: createStore(ClusterOverridePolicy, compileOverridePolicy, (policies) => indexPolicies(policies)),
    namespaced: createStore(OverridePolicy, compileOverridePolicy, (policies) => indexPolicies(policies)),
    validating: createStore(ClusterValidatePolicy, compileValidatePolicy, (policies) => ({
      enforced: indexPolicies(policies.filter((policy) => isEnforced(policy, optIn))),
      optIn: indexPolicies(policies.filter((policy) => !isEnforced(policy, optIn))),
    })),
  };
}
