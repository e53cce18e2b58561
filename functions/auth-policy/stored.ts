/** Our generated objects as they were read, indexed by the policy that each was made for. */
import { AuthConfig } from "../../shared/authorino/auth-config.ts";
import { isKind } from "../../shared/cluster/kind.ts";
import { byName, type KubeObject } from "../../shared/cluster/object.ts";
import { groupBy } from "../../shared/desired/group.ts";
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

  constructor(existing: readonly KubeObject[], { manages }: AuthSettings) {
    const all = existing.toSorted(byName);
    const byManagement = groupBy(all, (object) => manages(sourceOf(object).split("/")[0]));
    this.managed = byManagement.get(true) ?? [];
    this.unmanaged = byManagement.get(false) ?? [];
    this.#bySource = groupBy(all, sourceOf);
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
      (object) => !isKind(object, AuthConfig) && (!gateway || gatewayByLabels(object) === labelKey(gateway.metadata)),
    );
  }
}
