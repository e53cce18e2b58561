/** Finds new workloads that take the identity or the labels, and so the grants, of another program. */

import { describeObject, type KubeObject } from "../../cluster/object.ts";
import { shortPrincipal } from "../../mesh/istio/mesh.ts";
import { cached } from "../../runtime/collections.ts";
import { listIsolations, mayBePeer } from "../hops/network.ts";
import type { Model } from "../model.ts";
import type { Predecessors } from "../workload-history.ts";
import { readProgram } from "../workload-history.ts";
import { formatAccount, type Workload } from "../workloads.ts";

export function findNewCallers(before: Model, after: Model, predecessors: Predecessors) {
  const newWorkloads = after.workloads.all.filter((workload) => !predecessors.has(workload));
  const callers = newWorkloads.length > 0 ? listGrantedAccounts(before) : new Set();
  const images = new Map<string, Set<string>>();
  return newWorkloads.flatMap((workload) => {
    const account = formatAccount(workload);
    if (!workload.object) return [];
    const admitting = findLabelGrant(before, workload);
    if (admitting) {
      const reason = `a new program has the labels that ${describeObject(admitting)} admits`;
      return { name: describeObject(workload.object), reason };
    }
    if (!callers.has(account)) return [];
    const known = cached(
      images,
      account,
      () => new Set(before.workloads.of(account).flatMap((w) => readProgram(w).images)),
    );
    if (!isOtherProgram(workload, known)) return [];
    const reason = `a new program runs as ${account}, and so has all of its grants`;
    return { name: describeObject(workload.object), reason };
  });
}

/** Finds a NetworkPolicy that admits the workload by labels which only other programs had. */
function findLabelGrant(before: Model, workload: Workload): KubeObject | undefined {
  return listIsolations(before).find((policy) => {
    const peers = policy.direction === "ingress" ? policy.rules.flatMap((rule) => rule.peers) : [];
    return peers.some((peer) => {
      const { matchLabels = {}, matchExpressions = [] } = peer.podSelector ?? {};
      const namesLabels =
        Object.keys(matchLabels).length > 0 || matchExpressions.some(({ operator }) => operator === "In");
      if (!namesLabels || !mayBePeer(before, policy, peer, workload)) return false;
      const admitted = before.workloads.all.filter((each) => mayBePeer(before, policy, peer, each));
      return isOtherProgram(workload, new Set(admitted.flatMap((each) => readProgram(each).images)));
    });
  })?.object;
}

/** The first workload that has a grant is the one that it was meant for. */
function isOtherProgram(workload: Workload, knownImages: ReadonlySet<string>): boolean {
  return knownImages.size > 0 && !readProgram(workload).images.every((image) => knownImages.has(image));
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
