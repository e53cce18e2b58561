/** Ways in from outside that `explain` does not follow, and so must not call closed. */
import * as z from "zod";
import type { KubeObject } from "../cluster/object.ts";
import { wildcardsOver } from "../mesh/routing/hostnames.ts";
import { cached } from "../runtime/collections.ts";
import type { Model } from "./model.ts";

const names = z.array(z.string()).nullish();
const serving = z.object({
  hosts: names,
  hostnames: names,
  gateways: names,
  defaultBackend: z.unknown().optional(),
  rules: z.array(z.object({ host: z.string().nullish() })).nullish(),
});

function hostsOf({ kind, spec }: KubeObject): string[] {
  if (!["Ingress", "VirtualService", "GRPCRoute", "TLSRoute"].includes(kind)) return [];
  const { hosts, hostnames, gateways, defaultBackend, rules } = serving.safeParse(spec).data ?? {};
  if (kind === "VirtualService") return gateways?.some((name) => name !== "mesh") ? (hosts ?? []) : [];
  if (kind === "Ingress") return [...(rules ?? []).map(({ host }) => host || "*"), ...(defaultBackend ? ["*"] : [])];
  return hostnames?.length ? hostnames : ["*"];
}

const built = new WeakMap<Model, Map<string, KubeObject>>();

export function unfollowedRoute(model: Model, host: string): KubeObject | undefined {
  const byHost = cached(
    built,
    model,
    () => new Map(model.objects.flatMap((object) => hostsOf(object).map((name) => [name, object]))),
  );
  return [host, ...wildcardsOver(host)].map((name) => byHost.get(name)).find(Boolean);
}
