/** Kinds and small helpers that the cluster tests share. */
import { defineKind, typeMeta } from "../../shared/cluster/kind.ts";

/** A custom resource with a status subresource. Its stand-in CRD takes any content. */
export const Filter = defineKind({
  group: "networking.istio.io",
  versions: ["v1alpha3"],
  kind: "EnvoyFilter",
  plural: "envoyfilters",
});

export const Widget = defineKind({ group: "example.com", versions: ["v2", "v1"], kind: "Widget", plural: "widgets" });

export function objectOf(kind, metadata, rest = {}) {
  return { ...typeMeta(kind), metadata, ...rest };
}

export function ownedBy(...owners) {
  return owners.map(({ apiVersion, kind, metadata }) => ({ apiVersion, kind, name: metadata.name, uid: metadata.uid }));
}

export const names = (objects) => objects.map(({ metadata }) => metadata.name);

/** What the promise rejects with. */
export function failureOf(promise) {
  return promise.then(
    (value) => {
      throw new Error(`expected a failure, got ${JSON.stringify(value)}`);
    },
    (error) => error,
  );
}

export async function until(check) {
  const deadline = Date.now() + 60_000;
  while (!(await check())) {
    if (Date.now() > deadline) throw new Error(`still false: ${check}`);
    await Bun.sleep(20);
  }
}

/** The first `count` events that are not bookmarks, or all of them when the watch ends sooner. */
export async function take(watch, count = Number.POSITIVE_INFINITY) {
  const events = [];
  for await (const event of watch) {
    if (event.type !== "BOOKMARK" && events.push(event) === count) break;
  }
  return events;
}
