/**
 * Orders the writes of one kind so that a request which is protected before and after them is protected in between,
 * whichever of them fails. An object gives up requests only after its successors, the objects that may take them over,
 * are written. Objects that have no request in common never wait for each other.
 *
 * For example, when the Route `shop` is replaced by `store` on the same host, the policy `store` is created first, and
 * the deletion of the policy `shop` waits for it. When `shop` and `store` swap hosts, neither update can go first. So
 * the copies `shop-was-HASH` and `store-was-HASH` are created, both are updated, and the next pass deletes the copies.
 */

import { shortHash } from "../../../shared/cluster/generated-names.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { isSwitchedOff } from "../../../shared/desired/istio.ts";
import { equalJson } from "../../../shared/patch/json.ts";
import { type Ensure, ensure, type Remove, remove, type Write } from "../../../shared/reconcile/plan.ts";
import type { PlanContext } from "../../../shared/reconcile/reconciler.ts";
import { append } from "../../../shared/runtime/collections.ts";
import { outputMetadata } from "../labels.ts";
import { type Coverage, includes, overlap } from "./coverage.ts";
import type { Existing, Outcome, Output } from "./outputs.ts";

const ANY_HOST = "";

export interface Handover extends Pick<PlanContext, "refusalOf"> {
  existing: Existing;
  readCoverage(object: KubeObject): Coverage;
  /** The writes that every wanted object follows. */
  prerequisites?: readonly Write[];
}

interface Step extends Output {
  write: Ensure;
  /** The object that the write replaces. */
  current: KubeObject | undefined;
}

export function handOver({ wanted, kept }: Outcome, handover: Handover): { ensures: Ensure[]; removes: Remove[] } {
  const { existing, readCoverage, prerequisites = [], refusalOf } = handover;
  const steps = wanted.map(({ route, object }) => ({
    route,
    object,
    write: ensure(object, { subject: route, after: prerequisites }),
    current: existing.named(route, object.metadata.name)[0],
  }));
  inheritNames(steps, kept, existing);
  const staying = new Set([...steps.map(({ current }) => current), ...kept.map(({ object }) => object)]);
  const stale = existing.all.filter((object) => !staying.has(object));
  const findSuccessors = successorFinder(steps, readCoverage);

  const yielding = new Map<Step, { current: KubeObject; successors: Step[] }>();
  for (const step of steps) {
    const { current, object } = step;
    if (!current || equalJson(current.spec, object.spec) || includes(readCoverage(object), readCoverage(current)))
      continue;
    const successors = findSuccessors(current).filter((successor) => successor !== step);
    if (successors.length > 0) yielding.set(step, { current, successors });
  }

  const bridges: Ensure[] = [];
  for (const [{ route, write }, { current, successors }] of yielding) {
    const canWait = successors.every((successor) => !yielding.has(successor) && !refusalOf(successor.write));
    const first = canWait ? successors.map((successor) => successor.write) : [bridge(route, current)];
    if (!canWait) bridges.push(...first);
    write.after = [...prerequisites, ...first];
  }

  // A kept object has no wanted spec, but it must be in force.
  const revivals = kept.filter(({ object }) => isSwitchedOff(object)).map((output) => copy(output));

  return {
    ensures: [...revivals, ...bridges, ...steps.map(({ write }) => write)],
    removes: stale.map((object) => remove(object, { after: findSuccessors(object).map(({ write }) => write) })),
  };
}

/** A name that another Route has given up passes to the step that wants it, which then replaces that Route's object. */
function inheritNames(steps: readonly Step[], kept: readonly Output[], existing: Existing): void {
  const vacated = new Map(existing.all.map((object) => [object.metadata.name, object]));
  for (const { object } of kept) vacated.delete(object.metadata.name);
  for (const { current } of steps) if (current) vacated.delete(current.metadata.name);
  for (const step of steps) step.current = vacated.get(step.object.metadata.name) ?? step.current;
}

/**
 * When two objects trade requests, neither can go first. A copy of the old one then stands in, and a later pass
 * removes it like any stale object: after its successors.
 */
function bridge(route: KubeObject, object: KubeObject): Ensure {
  return copy({ route, object }, `${object.metadata.name}-was-${shortHash(JSON.stringify([object.spec]))}`);
}

function copy({ route, object }: Output, name = object.metadata.name): Ensure {
  const { apiVersion, kind, spec } = object;
  return ensure({ apiVersion, kind, metadata: outputMetadata(route, name), spec }, { subject: route });
}

/** The index is built on first use, since a settled namespace needs none. */
function successorFinder(steps: readonly Step[], readCoverage: Handover["readCoverage"]): (old: KubeObject) => Step[] {
  let index: ReturnType<typeof indexByHost> | undefined;
  return (old) => {
    index ??= indexByHost(steps.map((step) => ({ step, coverage: readCoverage(step.object) })));
    const { all, byHost } = index;
    const lost = readCoverage(old);
    const candidates =
      lost.hosts.length > 0 ? [ANY_HOST, ...lost.hosts].flatMap((host) => byHost.get(host) ?? []) : all;
    return [...new Set(candidates)].filter(({ coverage }) => overlap(coverage, lost)).map(({ step }) => step);
  };
}

function indexByHost(all: { step: Step; coverage: Coverage }[]) {
  const byHost = new Map<string, typeof all>();
  for (const candidate of all) {
    const { hosts } = candidate.coverage;
    for (const host of hosts.length > 0 ? hosts : [ANY_HOST]) append(byHost, host, candidate);
  }
  return { all, byHost };
}
