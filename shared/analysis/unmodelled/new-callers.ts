/** Finds new workloads that take the identity, and so the grants, of another program. */
import { describeObject } from "../../cluster/object.ts";
import { shortPrincipal } from "../../mesh/istio/mesh.ts";
import { cached } from "../../runtime/collections.ts";
import type { Model } from "../model.ts";
import type { Predecessors } from "../workload-history.ts";
import { readProgram } from "../workload-history.ts";
import { accountOf } from "../workloads.ts";

export function findNewCallers(before: Model, after: Model, predecessors: Predecessors) {
  const newWorkloads = after.workloads.all.filter((workload) => !predecessors.has(workload));
  const callers = newWorkloads.length > 0 ? listGrantedAccounts(before) : new Set();
  const images = new Map<string, Set<string>>();
  return newWorkloads.flatMap((workload) => {
    const account = accountOf(workload);
    if (!workload.object || !callers.has(account)) return [];
    const known = cached(
      images,
      account,
      () => new Set(before.workloads.of(account).flatMap((w) => readProgram(w).images)),
    );
    // An account's first workload is the one that its grants were meant for.
    if (known.size === 0 || readProgram(workload).images.every((image) => known.has(image))) return [];
    const reason = `a new program runs as ${account}, and so has all of its grants`;
    return { name: describeObject(workload.object), reason };
  });
}

/** Lists the accounts that some ALLOW rule names as callers. */
function listGrantedAccounts({ policies, mesh }: Model): Set<string> {
  const named = policies.all.flatMap(({ action, rules, namespace }) =>
    (action === "ALLOW" ? rules : [])
      .flatMap(({ sources, conditions }) => [...sources.flat(), ...conditions])
      .flatMap(({ attribute, values, negated }) => {
        if (negated) return [];
        if (attribute === "source.principal") return values.map((value) => shortPrincipal(value, mesh.trustDomain));
        return attribute === "source.serviceAccount"
          ? values.map((v) => (v.includes("/") ? v : `${namespace}/${v}`))
          : [];
      }),
  );
  return new Set(named);
}
