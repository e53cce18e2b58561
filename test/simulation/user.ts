/** What people do to a cluster with kubectl. */
import { isTerminating } from "../../shared/cluster/object.ts";
import type { Cluster, Kind, KubeObject } from "../../shared/index.ts";
import type { Random } from "./random.ts";
import type { World } from "./world.ts";

const OPENINGS = {
  AuthorizationPolicy: [
    { spec: { rules: [{}] } },
    { spec: { rules: [{ to: [{ operation: { paths: ["/elsewhere"] } }] }] } },
    { spec: { selector: { matchLabels: { elsewhere: "yes" } }, targetRefs: null } },
    { metadata: { annotations: { "istio.io/dry-run": "true" } } },
  ],
  AuthConfig: [{ spec: { authentication: null, authorization: null } }, { spec: { hosts: ["elsewhere.example"] } }],
  EnvoyFilter: [{ spec: { configPatches: [] } }],
  Secret: [{ data: null }],
};

export class User {
  readonly #cluster: Cluster;
  readonly #kindOf: (object: KubeObject) => Kind;
  readonly #world: World;

  constructor(cluster: Cluster, kindOf: (object: KubeObject) => Kind, world: World) {
    this.#cluster = cluster;
    this.#kindOf = kindOf;
    this.#world = world;
  }

  /** Like `kubectl apply`, it leaves the labels, annotations and finalizers that the functions have added. */
  async apply(...objects: KubeObject[]): Promise<void> {
    for (const object of objects) {
      const kind = this.#kindOf(object);
      const current = await this.#cluster.get(kind, object.metadata);
      if (!current) await this.#cluster.create(kind, object);
      else if (isTerminating(current)) continue;
      else await this.#cluster.update(kind, { ...object, metadata: this.#merged(current, object) });
      if (object.status) await this.#cluster.patch(kind, object.metadata, { status: object.status }, STATUS);
    }
  }

  async delete(...objects: KubeObject[]): Promise<void> {
    for (const object of objects) await this.#cluster.delete(this.#kindOf(object), object.metadata);
  }

  /** Says what it did. */
  async tamper(object: KubeObject, random: Random): Promise<string> {
    if (random.chance(0.4)) {
      await this.delete(object);
      return "deletes the generated";
    }
    const patch = random.pick(OPENINGS[object.kind]);
    await this.#cluster.patch(this.#kindOf(object), object.metadata, patch);
    return `patches ${JSON.stringify(patch)} into the generated`;
  }

  #merged(current: KubeObject, { metadata }: KubeObject) {
    const theirs = this.#world.withoutOurs(current).metadata;
    const merged = (field: "labels" | "annotations") => {
      const ours = Object.entries(current.metadata[field] ?? {}).filter(([key]) => !(key in theirs[field]));
      return { ...metadata[field], ...Object.fromEntries(ours) };
    };
    return { ...current.metadata, labels: merged("labels"), annotations: merged("annotations") };
  }
}

const STATUS = { subresource: "status" } as const;
