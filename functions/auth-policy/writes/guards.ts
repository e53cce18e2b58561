/** The writes of Istio's objects: the guards, their route filters, and the host-based objects that they replace. */

import { fallbackName } from "../../../shared/cluster/generated-names.ts";
import { type KubeObject, objectKey } from "../../../shared/cluster/object.ts";
import { indexPatchContents, listLookupKeys } from "../../../shared/mesh/istio/route-patches.ts";
import { readSources } from "../../../shared/mesh/kuadrant/sources.ts";
import { equalJson, isJsonObject } from "../../../shared/patch/json.ts";
import { ensure, remove, type Write } from "../../../shared/reconcile/plan.ts";
import { append, groupBy, unique } from "../../../shared/runtime/collections.ts";
import type { GuardObjects, RouteFilter } from "../gateway/objects.ts";
import { labelKey, readPolicyLabels } from "../labels.ts";
import { respectTags } from "../takeover.ts";
import type { ConfigWrites } from "./configs.ts";
import type { WriteList } from "./write-list.ts";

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

/** The lookup keys to which the stored filter may send some rule's requests, and `next` no longer does. */
function listReplacedKeys({ findPatch }: RouteFilter, stored: KubeObject, next: KubeObject): string[] {
  const nextPatches = indexPatchContents(next);
  return [...indexPatchContents(stored)].flatMap(([name, { lookupKey, configs }]) => {
    const [successor, wanted] = [nextPatches.get(name), findPatch(name)];
    // No request meets a patch whose rules are gone.
    if (lookupKey === undefined || !wanted) return [];
    // A patch keeps its key while it passes to another filter, and while it begins to refuse a rule of the same name.
    const isKept = wanted.deniesNamesake ? equalJson(successor?.configs, configs) : successor?.lookupKey === lookupKey;
    return isKept ? [] : lookupKey;
  });
}

export class GuardWrites {
  readonly #list: WriteList;
  readonly #configs: ConfigWrites;
  /** By namespace: the writes that create DENY policies, and whether a takeover holds any back. */
  readonly #newDenials = new Map<string | undefined, Write[]>();
  readonly #heldNamespaces = new Set<string | undefined>();

  constructor(list: WriteList, configs: ConfigWrites) {
    this.#list = list;
    this.#configs = configs;
  }

  plan(): void {
    const { gateways, generated, retiring } = this.#list.inputs;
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
  }

  /** These two change no request until a route has a patch. */
  #planGuardBase({ guard, filter, custom }: GuardObjects): Write[] {
    const subject = guard.gateways[0]?.object;
    return [filter, custom].map((object) => this.#list.add(ensure(object, { subject })));
  }

  #amendHostBased(retiring: readonly KubeObject[], after: readonly Write[], amended: Set<KubeObject>): Write[] {
    return retiring.flatMap((object) => {
      const wanted = respectTags(object);
      if (!wanted || equalJson(wanted.spec, object.spec)) return [];
      amended.add(object);
      return this.#list.add(ensure(wanted, { after }));
    });
  }

  /** During a takeover, `takeover` has the writes that prepare the host-based objects for the new patches. */
  #planGuard(objects: GuardObjects, stored: readonly KubeObject[], base: Write[], takeover: Write[] | undefined): void {
    const { context, settings } = this.#list.inputs;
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
      if (refusal) this.#list.result.refusedFilters.push({ filter, message: refusal.message });
      const isWaiting = filter.sources.some((source) => this.#configs.waiting.has(labelKey(source)));
      isHeldBack ||= takeover !== undefined && (isWaiting || refusal !== undefined);

      // In a takeover, the host-based objects go on protecting a route that cannot have its filter yet.
      if (takeover && (isWaiting || refusal) && !current) continue;
      const write = refusal ? this.#closeFilter(filter, current) : this.#planFilter(filter, current, takeover);
      if (write) filterWrites.push(write);
    }

    const currentDeny = match(objects.deny);
    const removals = [...unmatched].map((object) => this.#removeFilter(object));

    // A damaged guard denies everything. Mended first, it would serve requests by patches and rules that are damaged too.
    if (currentDeny && !takeover) for (const write of changing) write.after = this.#list.unrefused(filterWrites);

    const { namespace } = objects.guard.pods;
    if (isHeldBack) this.#heldNamespaces.add(namespace);
    if (isHeldBack && !currentDeny) return;
    // Without the guard's filter nothing is tagged, and the DENY policy would close the whole gateway.
    const order = {
      after: [...base.slice(0, 1), ...this.#list.unrefused([...base, ...filterWrites])],
      delayMs: settings.pushMs,
    };
    const subject = objects.guard.gateways[0]?.object;
    const deny = this.#list.add(ensure(objects.deny, { subject, ...(!currentDeny && order) }));
    if (!currentDeny || takeover) append(this.#newDenials, namespace, deny);
    this.#list.result.guardWrites.set(objects, [...base, deny]);

    // A route may have come back since it was read, and without its patch only the DENY policy closes it. A new DENY
    // policy waits for rewritten rules, so a removal that those wait for cannot wait for it.
    const precedesRewrite = ({ object }: Write) =>
      readSources(object).some((each) => this.#configs.rewrites.has(labelKey(each)));
    for (const write of removals)
      if (currentDeny || !precedesRewrite(write)) write.after = this.#list.unrefused([deny]);
  }

  /**
   * A filter follows the AuthConfigs that it names, so that no route is judged by rules that came before it. For the same
   * reason, an AuthConfig's new rules follow the filters that leave it. A filter that would have to go both before and
   * after such writes is closed, and the next pass opens it again.
   */
  #planFilter(filter: RouteFilter, current: KubeObject | undefined, takeover: Write[] | undefined): Write | undefined {
    const named = listNamed(filter);
    const left = this.#listLeft(filter, filter.object, current);
    const isRewritten = (key: string) => this.#configs.rewrites.has(key);
    if (left.some(isRewritten) && named.some(isRewritten)) return this.#closeFilter(filter, current);

    const configs = named.flatMap((key) => this.#configs.writes.get(key) ?? []);
    const order = { after: [...configs, ...(takeover ?? [])], delayMs: takeover && this.#list.inputs.settings.pushMs };
    const write = this.#list.add(ensure(filter.object, { ...order, subject: filter.route.object }));
    for (const key of named) append(this.#list.result.filterWrites, key, write);
    this.#recordLeaving(left, write);
    return write;
  }

  /** A filter that cannot be brought up to date may be open where it should not be. If need be, it is deleted. */
  #closeFilter(filter: RouteFilter, current: KubeObject | undefined): Write | undefined {
    const closed = filter.buildClosed();
    const write = ensure(closed, { subject: filter.route.object });
    if (this.#list.inputs.context.refusalOf(write)) return current && this.#removeFilter(current);
    this.#recordLeaving(this.#listLeft(filter, closed, current), this.#list.add(write));
    return write;
  }

  /** The policies that the stored filter names and the next does not, and the rewritten ones that lose a rule by it. */
  #listLeft(filter: RouteFilter, next: KubeObject, current: KubeObject | undefined): string[] {
    if (!current) return [];
    const named = listNamed(filter);
    const isRewritten = named.some((name) => this.#configs.rewrites.has(name));
    const replacedKeys = isRewritten ? listReplacedKeys(filter, current, next) : [];
    return unique([
      ...listNamedByStored(current).filter((name) => !named.includes(name)),
      ...replacedKeys.flatMap((key) => this.#configs.rewrittenByKey.get(key) ?? []),
    ]);
  }

  #removeFilter(current: KubeObject): Write {
    const write = this.#list.add(remove(current));
    this.#recordLeaving(listNamedByStored(current), write);
    return write;
  }

  #recordLeaving(policies: readonly string[], write: Write): void {
    for (const key of policies) {
      append(this.#list.result.filterWrites, key, write);
      const rewrite = this.#configs.rewrites.get(key);
      if (!rewrite) continue;
      rewrite.after = [...(rewrite.after ?? []), ...this.#list.unrefused([write])];
      rewrite.delayMs = this.#list.inputs.settings.pushMs;
    }
  }

  /** A new guard of the same namespace may be for the same pods, so it is complete before the old one starts to go. */
  #planTeardown(guardKey: string, stored: readonly KubeObject[]): void {
    const namespace = stored[0]?.metadata.namespace;
    if (this.#list.inputs.gateways.keepsGuard(guardKey) || this.#heldNamespaces.has(namespace)) {
      this.#list.result.keep.push(...stored);
      return;
    }
    const isDeny = ({ spec }: KubeObject) => isJsonObject(spec) && spec.action === "DENY";
    const successors = this.#newDenials.get(namespace) ?? [];
    const denials = stored.filter(isDeny).map((object) => this.#list.add(remove(object, { after: successors })));
    const order = { after: [...successors, ...denials], delayMs: this.#list.inputs.settings.pushMs };
    const others = stored.filter((object) => !isDeny(object)).map((object) => this.#list.add(remove(object, order)));
    for (const write of others) {
      for (const key of listNamedByStored(write.object)) append(this.#list.result.filterWrites, key, write);
    }
    this.#list.result.teardown.push(...denials, ...others);
  }

  #removeHostBased(amended: ReadonlySet<KubeObject>): void {
    const { generated, retiring, gateways, settings } = this.#list.inputs;
    const isRetiring = new Set(retiring);
    // A DENY policy that was there already does not wait for the filters, so the host-based objects do that themselves.
    const filtersByNamespace = groupBy(
      this.#list.result.writes.filter(({ type, object }) => type === "ensure" && object.kind === "EnvoyFilter"),
      ({ object }) => object.metadata.namespace,
    );
    const guarded = new Set([...gateways.guards.values()].map(({ guard }) => guard.pods.namespace));
    const gates = new Map<string | undefined, Write>();

    for (const object of [...generated.hostBased.values()].flat()) {
      const { namespace = "" } = object.metadata;
      if (amended.has(object)) continue;
      if (!isRetiring.has(object) || this.#heldNamespaces.has(namespace)) {
        this.#list.result.keep.push(object);
        continue;
      }
      // The first removal of a namespace waits for all that replaces it, and the others wait for that one.
      const gate = gates.get(namespace);
      const replacements = () => [
        ...(this.#newDenials.get(namespace) ?? []),
        ...(filtersByNamespace.get(namespace) ?? []),
      ];
      const delayMs = guarded.has(namespace) ? settings.pushMs : undefined;
      const write = this.#list.add(remove(object, gate ? { after: [gate] } : { after: replacements(), delayMs }));
      if (!gate) gates.set(namespace, write);
      append(this.#list.result.filterWrites, readPolicyLabels(object) ?? "", write);
    }
  }
}
