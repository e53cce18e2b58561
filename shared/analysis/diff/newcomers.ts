/** New workloads that take the identity, and so the grants, of another program. */
import { describeObject } from "../../cluster/object.ts";
import { cached } from "../../runtime/collections.ts";
import { shortPrincipal } from "../chain/enforce.ts";
import type { Model } from "../model.ts";
import { accountOf } from "../workloads.ts";
import type { Predecessors } from "./reach.ts";
import { programOf } from "./successors.ts";

export function newcomers(before: Model, after: Model, predecessors: Predecessors) {
  const fresh = after.workloads.all.filter((workload) => !predecessors.has(workload));
  const callers = fresh.length > 0 ? grantedAccounts(before) : new Set();
  const images = new Map<string, Set<string>>();
  return fresh.flatMap((workload) => {
    const account = accountOf(workload);
    if (!workload.object || !callers.has(account)) return [];
    const known = cached(
      images,
      account,
      () => new Set(before.workloads.of(account).flatMap((w) => programOf(w).images)),
    );
    // An account's first workload is the one that its grants were meant for.
    if (known.size === 0 || programOf(workload).images.every((image) => known.has(image))) return [];
    const doubt = `a new program runs as ${account}, and so has all of its grants`;
    return { name: describeObject(workload.object), doubt };
  });
}

/** The accounts that some ALLOW rule names as callers. */
function grantedAccounts({ authorizer }: Model): Set<string> {
  const named = authorizer.policies.flatMap(({ action, rules, namespace }) =>
    (action === "ALLOW" ? rules : [])
      .flatMap(({ sources, conditions }) => [...sources.flat(), ...conditions])
      .flatMap(({ attribute, values, negated }) => {
        if (negated) return [];
        if (attribute === "source.principal") return values.map(shortPrincipal);
        return attribute === "source.serviceAccount"
          ? values.map((v) => (v.includes("/") ? v : `${namespace}/${v}`))
          : [];
      }),
  );
  return new Set(named);
}
