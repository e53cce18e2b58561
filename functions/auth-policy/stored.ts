/** Our generated objects as they were read, indexed by the policy that each was made for. */

import { isKind } from "../../shared/cluster/kind.ts";
import { byName, type KubeObject } from "../../shared/cluster/object.ts";
import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { EnvoyFilter } from "../../shared/desired/envoy-filter.ts";
import { AuthConfig } from "../../shared/mesh/authorino/auth-config.ts";
import { routePatchesIn } from "../../shared/mesh/authorino/route-keys.ts";
import { groupBy } from "../../shared/runtime/collections.ts";
import { gatewayByLabels, labelKey, sourceByLabels, sourceByOwner } from "./marks.ts";
import type { AuthSettings } from "./settings.ts";

export function sourceOf(object: KubeObject): string {
  return (isKind(object, AuthConfig) ? sourceByOwner(object) : sourceByLabels(object)) ?? "";
}

export class Stored {
  /** Those that we may change. */
  readonly managed: readonly KubeObject[];
  /** Those of policies outside `MESHWRIGHT_ONLY_NAMESPACES`, which still hold their names and hosts. */
  readonly unmanaged: readonly KubeObject[];
  readonly #bySource: ReadonlyMap<string, KubeObject[]>;
  readonly #byGateway: ReadonlyMap<string, KubeObject[]>;
  readonly #keys = new Set<string>();
  readonly #patched = new Set<string>();

  constructor(existing: readonly KubeObject[], { manages }: AuthSettings) {
    const all = existing.toSorted(byName);
    const byManagement = groupBy(all, (object) => manages(sourceOf(object).split("/")[0]));
    this.managed = byManagement.get(true) ?? [];
    this.unmanaged = byManagement.get(false) ?? [];
    this.#bySource = groupBy(all, sourceOf);
    this.#byGateway = groupBy(all.filter(isPolicy), gatewayByLabels);
    for (const filter of all.filter((object) => isKind(object, EnvoyFilter))) {
      for (const { virtualHost, routeName, key } of routePatchesIn(filter)) {
        this.#patched.add(`${gatewayByLabels(filter)} ${virtualHost} ${routeName}`);
        if (key) this.#keys.add(key);
      }
    }
  }

  of(source: string): readonly KubeObject[] {
    return this.#bySource.get(source) ?? [];
  }

  configOf(source: string): KubeObject | undefined {
    return this.of(source).find((object) => isKind(object, AuthConfig));
  }

  /** The policy's AuthorizationPolicies, on one gateway or on all. */
  policiesOf(source: string, gateway?: KubeObject): KubeObject[] {
    return this.of(source).filter(
      (object) => isPolicy(object) && (!gateway || gatewayByLabels(object) === labelKey(gateway.metadata)),
    );
  }

  /** The AuthorizationPolicies of all policies. */
  policiesOn(gateway: KubeObject): readonly KubeObject[] {
    return this.#byGateway.get(labelKey(gateway.metadata)) ?? [];
  }

  /** Whether some EnvoyFilter hands Authorino this key, or any key. */
  isKeyInUse(key?: string): boolean {
    return key === undefined ? this.#keys.size > 0 : this.#keys.has(key);
  }

  isPatched(gateway: KubeObject, virtualHost: string, routeName: string): boolean {
    return this.#patched.has(`${labelKey(gateway.metadata)} ${virtualHost} ${routeName}`);
  }
}

function isPolicy(object: KubeObject): boolean {
  return isKind(object, AuthorizationPolicy);
}
