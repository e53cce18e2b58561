/** The cluster's policies, compiled and indexed. A warm store makes no API call, and compiles only what changed. */
import type { Kind } from "../../../shared/cluster/kind.ts";
import { createListCache } from "../../../shared/cluster/list-cache.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import type { Runtime } from "../../../shared/cluster/runtime.ts";
import { compileOverridePolicy, compileValidatePolicy, type Policy } from "./compile.ts";
import { ClusterOverridePolicy, ClusterValidatePolicy, OverridePolicy } from "./kinds.ts";
import { indexPolicies, type PolicyIndex } from "./policy-index.ts";

export type PolicyStores = ReturnType<typeof createPolicyStores>;

/** `onCue` is called for each policy that turns out to hold CUE. */
export function createPolicyStores(runtime: Runtime, readable: readonly Kind[], onCue: () => void) {
  function createStore<Part>(kind: Kind, compile: (stored: KubeObject, readable: readonly Kind[]) => Policy<Part>) {
    const cache = createListCache(runtime, kind);
    const compiled = new WeakMap<KubeObject, Policy<Part>>();
    let current: { list: readonly KubeObject[]; index: PolicyIndex<Policy<Part>> } | undefined;

    function compileOnce(stored: KubeObject): Policy<Part> {
      const known = compiled.get(stored);
      if (known) return known;
      const policy = compile(stored, readable);
      compiled.set(stored, policy);
      if (policy.report.programs.length > 0) onCue();
      return policy;
    }

    return {
      async read(signal: AbortSignal): Promise<PolicyIndex<Policy<Part>>> {
        const list = await cache.read(signal);
        if (current?.list !== list) current = { list, index: indexPolicies(list.map(compileOnce)) };
        return current.index;
      },
      close: () => cache.close(),
    };
  }

  return {
    cluster: createStore(ClusterOverridePolicy, compileOverridePolicy),
    namespaced: createStore(OverridePolicy, compileOverridePolicy),
    validating: createStore(ClusterValidatePolicy, compileValidatePolicy),
  };
}
