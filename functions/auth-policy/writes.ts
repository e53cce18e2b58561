/**
 * Puts the writes of one pass in an order that opens nothing and refuses no working request, wherever the pass stops.
 *
 * A guard is built up as AuthConfigs, route filters, and last the DENY policy, and is taken down in reverse. istiod sends
 * a gateway its listeners before its routes, so the DENY policy also waits until the patches have had time to arrive.
 */

import { fallbackName } from "../../shared/cluster/generated-names.ts";
import { type KubeObject, objectKey } from "../../shared/cluster/object.ts";
import { hostsOf } from "../../shared/mesh/authorino/auth-config.ts";
import { listLookupKeys, listReplacedKeys } from "../../shared/mesh/istio/route-patches.ts";
import { readSources } from "../../shared/mesh/kuadrant/sources.ts";
import { equalJson, isJsonObject } from "../../shared/patch/json.ts";
import { addFinalizer, ensure, remove, type Write } from "../../shared/reconcile/plan.ts";
import type { PlanContext } from "../../shared/reconcile/reconciler.ts";
import { append, groupBy, unique } from "../../shared/runtime/collections.ts";
import { hasSameRules, type PlannedConfig } from "./auth-config.ts";
import type { DesiredGateways } from "./gateway/desired.ts";
import type { GuardObjects, RouteFilter } from "./gateway/objects.ts";
import type { Generated } from "./generated.ts";
import { FINALIZER, labelKey, readPolicyLabels } from "./labels.ts";
import type { AuthSettings } from "./settings.ts";
import { awaitsAuthorino, isHostBased, respectTags } from "./takeover.ts";
import type { ResolvedPolicy } from "./targets.ts";

export interface WriteInputs {
  configs: ReadonlyMap<ResolvedPolicy, PlannedConfig>;
  /** Those of v1 policies. */
  mergedConfigs: readonly PlannedConfig[];
  gateways: DesiredGateways;
  generated: Generated;
  /** The host-based objects that are to go. The others are kept. */
  retiring: readonly KubeObject[];
  context: PlanContext;
  settings: AuthSettings;
}

export interface OrderedWrites {
  writes: Write[];
  keep: KubeObject[];
  /** The writes of each policy's finalizer and AuthConfig, by its `labelKey`. */
  configWrites: Map<string, Write[]>;
  /** The writes of the AuthConfigs that each v1 policy contributes to, by its `labelKey`. */
  mergedWrites: Map<string, Write[]>;
  /** The writes of the route filters that name a policy or that cease to, by its `labelKey`. */
  filterWrites: Map<string, Write[]>;
  /** The writes of each guard's own three objects. It has no entry while a takeover holds the guard back. */
  guardWrites: Map<GuardObjects, Write[]>;
  refusedFilters: { filter: RouteFilter; message: string }[];
  teardown: Write[];
}

/** The name of a stored object is the one that we wanted, unless someone else's object had that. */
function findStored(stored: ReadonlyMap<string, KubeObject>, wanted: KubeObject): KubeObject | undefined {
  const renamed = { ...wanted, metadata: { ...wanted.metadata, name: fallbackName(wanted.metadata.name) } };
  return stored.get(objectKey(wanted)) ?? stored.get(objectKey(renamed));
}

/** A filter names its policies by their `labelKey`, and the AuthConfigs of v1 policies by their lookup keys. */
function listNamed({ sources, keys }: RouteFilter): string[] {
  return [...sources.map(labelKey), ...keys];
}

function listNamedByStored(filter: KubeObject): string[] {
  return [...readSources(filter).map(labelKey), ...listLookupKeys(filter)];
}

export function orderWrites(inputs: WriteInputs): OrderedWrites {
  return new WritePlanner(inputs).plan();
}

class WritePlanner {
  readonly #inputs: WriteInputs;
  readonly #result: OrderedWrites = {
    writes: [],
    keep: [],
    configWrites: new Map(),
    mergedWrites: new Map(),
    filterWrites: new Map(),
    guardWrites: new Map(),
    refusedFilters: [],
    teardown: [],
  };
  /** The last write of each policy's AuthConfig, by the policy's `labelKey`. */
  readonly #configs = new Map<string, Write>();
  /** For each policy whose rules are changing under the same key, the write that changes them. */
  readonly #rewrites = new Map<string, Write>();
  /** The same policies, by their lookup keys. */
  readonly #rewrittenByKey = new Map<string, string>();
  /** The policies whose patches are held back, in a takeover. */
  readonly #waiting = new Set<string>();
  /** By namespace: the writes that create DENY policies, and whether a takeover holds any back. */
  readonly #newDenials = new Map<string | undefined, Write[]>();
  readonly #heldNamespaces = new Set<string | undefined>();

  constructor(inputs: WriteInputs) {
    this.#inputs = inputs;
  }

  plan(): OrderedWrites {
    const { configs, gateways, generated, retiring } = this.#inputs;
    for (const [resolved, config] of configs) if (resolved.servedBy === "us") this.#planConfig(resolved, config);
    for (const config of this.#inputs.mergedConfigs) this.#planMergedConfig(config);

    const retiringByNamespace = groupBy(retiring, ({ metadata }) => metadata.namespace);
    const guardsByNamespace = groupBy(gateways.guards, ([, { guard }]) => guard.pods.namespace);
    const amended = new Set<KubeObject>();
    for (const [namespace, guards] of guardsByNamespace) {
      const ownWrites = guards.map(([key, objects]) => ({ key, objects, base: this.#planGuardBase(objects) }));
      const retiringHere = retiringByNamespace.get(namespace);
      const bases = ownWrites.flatMap(({ base }) => base);
      const takeover = retiringHere && [...bases, ...this.#amendHostBased(retiringHere, bases, amended)];
      for (const { key, objects, base } of ownWrites)
        this.#planGuard(objects, generated.byPods.get(key) ?? [], base, takeover);
    }

    for (const [key, stored] of generated.byPods) if (!gateways.guards.has(key)) this.#planTeardown(key, stored);
    this.#removeHostBased(amended);
    this.#removeConfigs();
    this.#removeMergedConfigs();
    return this.#result;
  }

  #add(write: Write): Write {
    this.#result.writes.push(write);
    return write;
  }

  /** A write that the API server has refused is reported, and nothing waits for it. */
  #unrefused(writes: readonly Write[]): Write[] {
    return writes.filter((write) => !this.#inputs.context.refusalOf(write));
  }

  #planConfig({ policy }: ResolvedPolicy, { key, wanted, stored }: PlannedConfig): void {
    const { context, settings } = this.#inputs;
    const subject = policy.object;
    const finalizer = this.#add(addFinalizer(subject, FINALIZER));
    this.#result.configWrites.set(policy.labelKey, context.keepsFailing(finalizer) ? [] : [finalizer]);
    if (!wanted) {
      if (stored) this.#result.keep.push(stored);
      return;
    }

    // The gateways may go on asking by `Host` for a moment after the host-based objects have gone.
    const dropsHostnames = isHostBased(stored) && !isHostBased(wanted);
    const delayMs = dropsHostnames ? settings.pushMs : undefined;
    const write = this.#add(ensure(wanted, { delayMs, subject }));
    const isLive = !context.offline && !context.dryRun;
    if (isLive && isHostBased(wanted) && awaitsAuthorino(stored, key)) this.#waiting.add(policy.labelKey);
    // Its routes are being closed, and neither that nor the status that says so may wait for it.
    if (context.keepsFailing(write)) return;

    append(this.#result.configWrites, policy.labelKey, write);
    this.#configs.set(policy.labelKey, write);
    const changesRules = stored && !hasSameRules(stored, wanted);
    if (changesRules && hostsOf(stored).includes(key)) this.#recordRewrite(policy.labelKey, key, write);
  }

  #recordRewrite(name: string, lookupKey: string, write: Write): void {
    this.#rewrites.set(name, write);
    this.#rewrittenByKey.set(lookupKey, name);
  }

  #planMergedConfig({ key, wanted, stored }: PlannedConfig): void {
    if (!wanted) {
      if (stored) this.#result.keep.push(stored);
      return;
    }
    const write = this.#add(ensure(wanted));
    if (this.#inputs.context.keepsFailing(write)) return;
    this.#configs.set(key, write);
    for (const source of readSources(wanted)) append(this.#result.mergedWrites, labelKey(source), write);
    if (stored && !hasSameRules(stored, wanted)) this.#recordRewrite(key, key, write);
  }

  /** One that goes while the gateways still ask for it would have working requests refused, so it waits for istiod. */
  #removeMergedConfigs(): void {
    const { generated, mergedConfigs, settings } = this.#inputs;
    const planned = new Set(mergedConfigs.map(({ key }) => key));
    const unwanted = [...generated.mergedConfigs].filter(([key]) => !planned.has(key));
    const stillAsked = new Set(unwanted.length > 0 ? this.#result.keep.flatMap(listLookupKeys) : []);
    for (const [key, stored] of unwanted) {
      const filters = this.#unrefused(this.#result.filterWrites.get(key) ?? []);
      for (const config of stored) {
        const sources = readSources(config);
        // It may be the last record of a policy's target, so another of that policy's AuthConfigs is written first.
        const records = sources.flatMap((source) => this.#result.mergedWrites.get(labelKey(source))?.[0] ?? []);
        const after = [...filters, ...this.#unrefused(records)];
        const namespaces = sources.map(({ namespace }) => namespace);
        const isOfAnotherInstall = namespaces.length > 0 && !namespaces.some(settings.manages);
        if (stillAsked.has(key) || isOfAnotherInstall) this.#result.keep.push(config);
        else this.#add(remove(config, { after, delayMs: filters.length > 0 ? settings.pushMs : undefined }));
      }
    }
  }

  /** These two change no request until a route has a patch. */
  #planGuardBase({ guard, filter, custom }: GuardObjects): Write[] {
    const subject = guard.gateways[0]?.object;
    return [filter, custom].map((object) => this.#add(ensure(object, { subject })));
  }

  #amendHostBased(retiring: readonly KubeObject[], after: readonly Write[], amended: Set<KubeObject>): Write[] {
    return retiring.flatMap((object) => {
      const wanted = respectTags(object);
      if (!wanted || equalJson(wanted.spec, object.spec)) return [];
      amended.add(object);
      return this.#add(ensure(wanted, { after }));
    });
  }

  /** During a takeover, `takeover` has the writes that prepare the host-based objects for the new patches. */
  #planGuard(objects: GuardObjects, stored: readonly KubeObject[], base: Write[], takeover: Write[] | undefined): void {
    const { context, settings } = this.#inputs;
    const storedByKey = new Map(stored.map((object) => [objectKey(object), object]));
    const unmatched = new Set(stored);
    const match = (wanted: KubeObject) => {
      const found = findStored(storedByKey, wanted);
      if (found) unmatched.delete(found);
      return found;
    };
    const changing = base.filter(({ object }) => !equalJson(match(object)?.spec, object.spec));

    const filterWrites: Write[] = [];
    let isHeldBack = false;
    for (const filter of objects.routeFilters) {
      const current = match(filter.object);
      const refusal = context.refusalOf(ensure(filter.object));
      if (refusal) this.#result.refusedFilters.push({ filter, message: refusal.message });
      const isWaiting = filter.sources.some((source) => this.#waiting.has(labelKey(source)));
      isHeldBack ||= takeover !== undefined && (isWaiting || refusal !== undefined);

      // In a takeover, the host-based objects go on protecting a route that cannot have its filter yet.
      if (takeover && (isWaiting || refusal) && !current) continue;
      const write = refusal ? this.#closeFilter(filter, current) : this.#planFilter(filter, current, takeover);
      if (write) filterWrites.push(write);
    }

    const currentDeny = match(objects.deny);
    const removals = [...unmatched].map((object) => this.#removeFilter(object));

    // A damaged guard denies everything. Mended first, it would serve requests by patches and rules that are damaged too.
    if (currentDeny && !takeover) for (const write of changing) write.after = this.#unrefused(filterWrites);

    const { namespace } = objects.guard.pods;
    if (isHeldBack) this.#heldNamespaces.add(namespace);
    if (isHeldBack && !currentDeny) return;
    // Without the guard's filter nothing is tagged, and the DENY policy would close the whole gateway.
    const order = {
      after: [...base.slice(0, 1), ...this.#unrefused([...base, ...filterWrites])],
      delayMs: settings.pushMs,
    };
    const subject = objects.guard.gateways[0]?.object;
    const deny = this.#add(ensure(objects.deny, { subject, ...(!currentDeny && order) }));
    if (!currentDeny || takeover) append(this.#newDenials, namespace, deny);
    this.#result.guardWrites.set(objects, [...base, deny]);

    // A route may have come back since it was read, and without its patch only the DENY policy closes it. A new DENY
    // policy waits for rewritten rules, so a removal that those wait for cannot wait for it.
    const precedesRewrite = ({ object }: Write) =>
      readSources(object).some((each) => this.#rewrites.has(labelKey(each)));
    for (const write of removals) if (currentDeny || !precedesRewrite(write)) write.after = this.#unrefused([deny]);
  }

  /**
   * A filter follows the AuthConfigs that it names, so that no route is judged by rules that came before it. For the same
   * reason, an AuthConfig's new rules follow the filters that leave it. A filter that would have to go both before and
   * after such writes is closed, and the next pass opens it again.
   */
  #planFilter(filter: RouteFilter, current: KubeObject | undefined, takeover: Write[] | undefined): Write | undefined {
    const named = listNamed(filter);
    const left = this.#listLeft(filter, filter.object, current);
    const isRewritten = (key: string) => this.#rewrites.has(key);
    if (left.some(isRewritten) && named.some(isRewritten)) return this.#closeFilter(filter, current);

    const configs = named.flatMap((key) => this.#configs.get(key) ?? []);
    const order = { after: [...configs, ...(takeover ?? [])], delayMs: takeover && this.#inputs.settings.pushMs };
    const write = this.#add(ensure(filter.object, { ...order, subject: filter.route.object }));
    for (const key of named) append(this.#result.filterWrites, key, write);
    this.#recordLeaving(left, write);
    return write;
  }

  /** A filter that cannot be brought up to date may be open where it should not be. If need be, it is deleted. */
  #closeFilter(filter: RouteFilter, current: KubeObject | undefined): Write | undefined {
    const closed = filter.buildClosed();
    const write = ensure(closed, { subject: filter.route.object });
    if (this.#inputs.context.refusalOf(write)) return current && this.#removeFilter(current);
    this.#recordLeaving(this.#listLeft(filter, closed, current), this.#add(write));
    return write;
  }

  /** The policies that the stored filter names and the next does not, and the rewritten ones that lose a rule of the route. */
  #listLeft(filter: RouteFilter, next: KubeObject, current: KubeObject | undefined): string[] {
    if (!current) return [];
    const named = listNamed(filter);
    const replacedKeys = named.some((name) => this.#rewrites.has(name)) ? listReplacedKeys(current, next) : [];
    return unique([
      ...listNamedByStored(current).filter((name) => !named.includes(name)),
      ...replacedKeys.flatMap((key) => this.#rewrittenByKey.get(key) ?? []),
    ]);
  }

  #removeFilter(current: KubeObject): Write {
    const write = this.#add(remove(current));
    this.#recordLeaving(listNamedByStored(current), write);
    return write;
  }

  #recordLeaving(policies: readonly string[], write: Write): void {
    for (const key of policies) {
      append(this.#result.filterWrites, key, write);
      const rewrite = this.#rewrites.get(key);
      if (!rewrite) continue;
      rewrite.after = [...(rewrite.after ?? []), ...this.#unrefused([write])];
      rewrite.delayMs = this.#inputs.settings.pushMs;
    }
  }

  /** A new guard of the same namespace may be for the same pods, so it is complete before the old one starts to go. */
  #planTeardown(guardKey: string, stored: readonly KubeObject[]): void {
    const namespace = stored[0]?.metadata.namespace;
    if (this.#inputs.gateways.keepsGuard(guardKey) || this.#heldNamespaces.has(namespace)) {
      this.#result.keep.push(...stored);
      return;
    }
    const isDeny = ({ spec }: KubeObject) => isJsonObject(spec) && spec.action === "DENY";
    const successors = this.#newDenials.get(namespace) ?? [];
    const denials = stored.filter(isDeny).map((object) => this.#add(remove(object, { after: successors })));
    const order = { after: [...successors, ...denials], delayMs: this.#inputs.settings.pushMs };
    const others = stored.filter((object) => !isDeny(object)).map((object) => this.#add(remove(object, order)));
    for (const write of others) {
      for (const key of listNamedByStored(write.object)) append(this.#result.filterWrites, key, write);
    }
    this.#result.teardown.push(...denials, ...others);
  }

  #removeHostBased(amended: ReadonlySet<KubeObject>): void {
    const { generated, retiring, gateways, settings } = this.#inputs;
    const isRetiring = new Set(retiring);
    // A DENY policy that was there already does not wait for the filters, so the host-based objects do that themselves.
    const filtersByNamespace = groupBy(
      this.#result.writes.filter(({ type, object }) => type === "ensure" && object.kind === "EnvoyFilter"),
      ({ object }) => object.metadata.namespace,
    );
    const guarded = new Set([...gateways.guards.values()].map(({ guard }) => guard.pods.namespace));
    const gates = new Map<string | undefined, Write>();

    for (const object of [...generated.hostBased.values()].flat()) {
      const { namespace = "" } = object.metadata;
      if (amended.has(object)) continue;
      if (!isRetiring.has(object) || this.#heldNamespaces.has(namespace)) {
        this.#result.keep.push(object);
        continue;
      }
      // The first removal of a namespace waits for all that replaces it, and the others wait for that one.
      const gate = gates.get(namespace);
      const replacements = () => [
        ...(this.#newDenials.get(namespace) ?? []),
        ...(filtersByNamespace.get(namespace) ?? []),
      ];
      const delayMs = guarded.has(namespace) ? settings.pushMs : undefined;
      const write = this.#add(remove(object, gate ? { after: [gate] } : { after: replacements(), delayMs }));
      if (!gate) gates.set(namespace, write);
      append(this.#result.filterWrites, readPolicyLabels(object) ?? "", write);
    }
  }

  /** An AuthConfig goes once nothing sends requests to it. */
  #removeConfigs(): void {
    const { generated, settings } = this.#inputs;
    const kept = new Set(this.#result.keep);
    for (const [key, stored] of generated.configs) {
      if (this.#result.configWrites.has(key)) continue;
      const isInUse = generated.hostBased.get(key)?.some((object) => kept.has(object));
      const after = this.#unrefused(this.#result.filterWrites.get(key) ?? []);
      for (const config of stored) {
        if (isInUse || !settings.manages(config.metadata.namespace)) this.#result.keep.push(config);
        else this.#add(remove(config, { after }));
      }
    }
  }
}
