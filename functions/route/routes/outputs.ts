/** The per-Route objects of one kind: those that exist, and those that a plan wants. */

import { fallbackName, fitName } from "../../../shared/cluster/generated-names.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import type { Finding } from "../../../shared/reconcile/plan.ts";
import { groupBy } from "../../../shared/runtime/collections.ts";
import { readRouteName } from "../labels.ts";
import { alternateName, type ResolvedRoute } from "./resolve.ts";

export interface Output {
  route: KubeObject;
  object: KubeObject;
}

/** What becomes of a kind's objects. An object that is neither wanted nor kept is deleted. */
export interface Outcome {
  wanted: Output[];
  kept: Output[];
  findings: Finding[];
}

export class Existing {
  readonly all: readonly KubeObject[];
  readonly #byRoute: Map<string | undefined, KubeObject[]>;

  constructor(objects: readonly KubeObject[]) {
    this.all = objects;
    this.#byRoute = groupBy(objects, readRouteName);
  }

  of(route: KubeObject): KubeObject[] {
    return this.#byRoute.get(route.metadata.name) ?? [];
  }

  /** The Route's objects under this name or its fallback. */
  named(route: KubeObject, name: string): KubeObject[] {
    const names = [fitName(name), fallbackName(fitName(name))];
    return this.of(route).filter(({ metadata }) => names.includes(metadata.name));
  }

  /** Returns what was written for the backends whose pods are now unknown, whether as `spec.to` or as alternates. */
  unresolved({ route, backends }: ResolvedRoute, prefix = ""): KubeObject[] {
    if (!backends) return this.of(route);
    const unknown = backends.filter(({ match }) => !match);
    const names = new Set(unknown.flatMap(({ name, service }) => [name, alternateName(route, service)]));
    return [...names].flatMap((name) => this.named(route, prefix + name));
  }
}
