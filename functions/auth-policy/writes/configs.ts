import { listConfigHosts } from "../../../shared/mesh/authorino/auth-config.ts";
import { listLookupKeys } from "../../../shared/mesh/istio/route-patches.ts";
import { readSources } from "../../../shared/mesh/kuadrant/sources.ts";
import { addFinalizer, ensure, remove, type Write } from "../../../shared/reconcile/plan.ts";
import { append } from "../../../shared/runtime/collections.ts";
import { hasSameRules, type PlannedConfig } from "../auth-config.ts";
import { FINALIZER, labelKey } from "../labels.ts";
import { awaitsAuthorino, isHostBased } from "../takeover.ts";
import type { ResolvedPolicy } from "../targets.ts";
import type { WriteList } from "./write-list.ts";

export class ConfigWrites {
  readonly #list: WriteList;
  /** The last write of each policy's AuthConfig, by the policy's `labelKey`. */
  readonly writes = new Map<string, Write>();
  /** For each policy whose rules are changing under the same key, the write that changes them. */
  readonly rewrites = new Map<string, Write>();
  /** The same policies, by their lookup keys. */
  readonly rewrittenByKey = new Map<string, string>();
  /** The policies whose patches are held back, in a takeover. */
  readonly waiting = new Set<string>();

  constructor(list: WriteList) {
    this.#list = list;
  }

  planWanted(): void {
    const { configs, mergedConfigs } = this.#list.inputs;
    for (const [resolved, config] of configs) if (resolved.servedBy === "us") this.#planConfig(resolved, config);
    for (const config of mergedConfigs) this.#planMergedConfig(config);
  }

  /** The writes of the filters must be in the list, since an AuthConfig goes after those that name it. */
  planRemovals(): void {
    this.#removeConfigs();
    this.#removeMergedConfigs();
  }

  #planConfig({ policy }: ResolvedPolicy, { key, wanted, stored }: PlannedConfig): void {
    const { context, settings } = this.#list.inputs;
    const subject = policy.object;
    const finalizer = this.#list.add(addFinalizer(subject, FINALIZER));
    this.#list.result.configWrites.set(policy.labelKey, context.keepsFailing(finalizer) ? [] : [finalizer]);
    if (!wanted) {
      if (stored) this.#list.result.keep.push(stored);
      return;
    }

    // The gateways may go on asking by `Host` for a moment after the host-based objects have gone.
    const dropsHostnames = isHostBased(stored) && !isHostBased(wanted);
    const delayMs = dropsHostnames ? settings.pushMs : undefined;
    const write = this.#list.add(ensure(wanted, { delayMs, subject }));
    const isLive = !context.offline && !context.dryRun;
    if (isLive && isHostBased(wanted) && awaitsAuthorino(stored, key)) this.waiting.add(policy.labelKey);
    // Its routes are being closed, and neither that nor the status that says so may wait for it.
    if (context.keepsFailing(write)) return;

    append(this.#list.result.configWrites, policy.labelKey, write);
    this.writes.set(policy.labelKey, write);
    const changesRules = stored && !hasSameRules(stored, wanted);
    if (changesRules && listConfigHosts(stored).includes(key)) this.#recordRewrite(policy.labelKey, key, write);
  }

  #recordRewrite(name: string, lookupKey: string, write: Write): void {
    this.rewrites.set(name, write);
    this.rewrittenByKey.set(lookupKey, name);
  }

  #planMergedConfig({ key, wanted, stored, subject }: PlannedConfig): void {
    if (!wanted) {
      if (stored) this.#list.result.keep.push(stored);
      return;
    }
    const write = this.#list.add(ensure(wanted, { subject }));
    if (this.#list.inputs.context.keepsFailing(write)) return;
    this.writes.set(key, write);
    for (const source of readSources(wanted)) append(this.#list.result.mergedWrites, labelKey(source), write);
    if (stored && !hasSameRules(stored, wanted)) this.#recordRewrite(key, key, write);
  }

  /** One that goes while the gateways still ask for it would have working requests refused, so it waits for istiod. */
  #removeMergedConfigs(): void {
    const { generated, mergedConfigs, settings } = this.#list.inputs;
    const planned = new Set(mergedConfigs.map(({ key }) => key));
    const unwanted = [...generated.mergedConfigs].filter(([key]) => !planned.has(key));
    const stillAsked = new Set(unwanted.length > 0 ? this.#list.result.keep.flatMap(listLookupKeys) : []);
    for (const [key, stored] of unwanted) {
      const filters = this.#list.unrefused(this.#list.result.filterWrites.get(key) ?? []);
      for (const config of stored) {
        const sources = readSources(config);
        // It may be the last record of a policy's target, so another of that policy's AuthConfigs is written first.
        const records = sources.flatMap((source) => this.#list.result.mergedWrites.get(labelKey(source))?.[0] ?? []);
        const after = [...filters, ...this.#list.unrefused(records)];
        const namespaces = sources.map(({ namespace }) => namespace);
        const isOfAnotherInstall = namespaces.length > 0 && !namespaces.some(settings.manages);
        if (stillAsked.has(key) || isOfAnotherInstall) {
          this.#list.result.keep.push(config);
          continue;
        }
        const removal = this.#list.add(
          remove(config, { after, delayMs: filters.length > 0 ? settings.pushMs : undefined }),
        );
        for (const source of sources) append(this.#list.result.mergedRemovals, labelKey(source), removal);
      }
    }
  }

  /** An AuthConfig goes once nothing sends requests to it. */
  #removeConfigs(): void {
    const { generated, settings } = this.#list.inputs;
    const kept = new Set(this.#list.result.keep);
    for (const [key, stored] of generated.configs) {
      if (this.#list.result.configWrites.has(key)) continue;
      const isInUse = generated.hostBased.get(key)?.some((object) => kept.has(object));
      const after = this.#list.unrefused(this.#list.result.filterWrites.get(key) ?? []);
      for (const config of stored) {
        if (isInUse || !settings.manages(config.metadata.namespace)) this.#list.result.keep.push(config);
        else this.#list.add(remove(config, { after }));
      }
    }
  }
}
