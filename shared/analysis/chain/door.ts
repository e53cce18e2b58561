/** A way into the cluster for a host, and the last stretch from there to a backend's pods. */
import { groupBy } from "../../runtime/collections.ts";
import { type Backend, blindSpotOf, endpointsOf } from "../backends.ts";
import type { ClientCheck } from "../client-checks.ts";
import type { Model } from "../model.ts";
import type { Arrival } from "./enforce.ts";
import { ends, inSeries, type Link, noted, oneOf, type Passage, preceded } from "./passage.ts";
import { atPods } from "./pods.ts";

export interface Door {
  /** The hostname or wildcard under which it serves the request's host. */
  host: string;
  /** One of its rules takes the request. */
  routed: boolean;
  follow(): Passage;
}

/** A request that a route's rule takes, and forwards to `onward` if the client and the rest of its way allow. */
export function forwarded(check: ClientCheck | undefined, onward: readonly Backend[], rest: Passage): Passage {
  const passage = check ? inSeries({ ...ends("unknown", check.summary), checks: [check.terms] }, () => rest) : rest;
  return { ...passage, onward };
}

export function toBackend(model: Model, backend: Backend, arrival: Omit<Arrival, "port">): Passage {
  const blind = blindSpotOf(model, backend);
  const ways = [...groupBy(endpointsOf(backend), ({ port }) => port)].map(([port, endpoints]) => {
    const link: Link = { stage: "backend", text: `Service ${backend.service}${port ? `, pod port ${port}` : ""}` };
    if (blind) return ends("unknown", `the route may rewrite ${blind}, which its backend's policies test`, [link]);
    const workloads = endpoints.map(({ workload }) => workload);
    return preceded(() => [link], oneOf(atPods(model, workloads, { ...arrival, port }), "the pod that gets it"));
  });
  const passage = oneOf(ways, "the port that gets it");
  return backend.workloads.every(({ object }) => object)
    ? passage
    : noted(
        passage,
        `No workload is known behind Service ${backend.service}, so only policies that select its labels are applied.`,
      );
}
