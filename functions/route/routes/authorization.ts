/** The AuthorizationPolicy of each backend: CUSTOM where the provider can be asked, and DENY where it cannot. */
import * as z from "zod";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { labelSelector } from "../../../shared/cluster/selector.ts";
import { authorizationPolicy, rule } from "../../../shared/desired/authorization-policy.ts";
import { hostSpellings, pathAndBelow } from "../../../shared/desired/request-forms.ts";
import { type Finding, invalid, warning } from "../../../shared/reconcile/plan.ts";
import type { Refusal } from "../../../shared/reconcile/reconciler.ts";
import { outputMetadata, PROVIDER_ANNOTATION, providerOf } from "../marks.ts";
import type { Existing, Outcome } from "./outputs.ts";
import { ProviderClaims } from "./providers.ts";
import type { Reach } from "./reach.ts";
import type { Backend, ResolvedRoute } from "./resolve.ts";

type RefusalOf = (object: KubeObject) => Refusal | undefined;

interface Guard {
  route: KubeObject;
  backend: Backend;
  reach: Reach;
}

const storedClaim = z.object({ selector: labelSelector, provider: z.object({ name: z.string() }) });

/** `routes` come oldest first, and the oldest keeps its provider. */
export function planAuthorization(routes: readonly ResolvedRoute[], existing: Existing, refusalOf: RefusalOf): Outcome {
  const outcome: Outcome = { wanted: [], kept: [], findings: [] };
  const claims = new ProviderClaims();
  for (const resolved of routes) {
    const { route, backends = [] } = resolved;
    const provider = providerOf(route);
    if (provider === undefined) continue;

    for (const backend of backends) {
      if (!backend.reach) continue;
      const guard = { route, backend, reach: backend.reach };
      const obstacle = obstacleTo(provider, guard, claims);
      const preferred = policyFor(guard, obstacle ? undefined : provider);
      const { object, finding } = unlessRefused(preferred, guard, refusalOf);
      outcome.wanted.push({ route, object });
      outcome.findings.push(...[obstacle, finding].filter((found) => found !== undefined));
    }
    for (const object of existing.unresolved(resolved)) {
      outcome.kept.push({ route, object });
      const held = storedClaim.safeParse(object.spec).data;
      if (held)
        claims.claim(held.selector.matchLabels ?? {}, { provider: held.provider.name, route: route.metadata.name });
    }
  }
  return outcome;
}

function obstacleTo(provider: string, { route, backend, reach }: Guard, claims: ProviderClaims): Finding | undefined {
  const closed = `this Route's requests to Service ${backend.service} are denied`;
  if (provider === "") {
    return warning(route, "EmptyProvider", `${PROVIDER_ANNOTATION} is empty, so ${closed}. Name a provider in it.`);
  }
  const rival = claims.claim(reach.selector, { provider, route: route.metadata.name });
  if (!rival) return undefined;
  const message = `Route ${rival.route} already uses another provider for the same pods, and Istio allows one, so ${closed}. Give both Routes the same provider.`;
  return warning(route, "ProviderConflict", message);
}

/** A refused policy would leave the Route open, so a DENY stands in: on its own requests, or else on its ports. */
function unlessRefused(
  preferred: KubeObject,
  guard: Guard,
  refusalOf: RefusalOf,
): { object: KubeObject; finding?: Finding } {
  const refusal = refusalOf(preferred);
  if (!refusal) return { object: preferred };
  const wholePorts = { ...guard.reach, hosts: [], path: undefined };
  const standIn = [
    { denied: "this Route's requests to it", object: policyFor(guard) },
    { denied: "all requests to its ports", object: policyFor({ ...guard, reach: wholePorts }) },
  ].find(({ object }) => !refusalOf(object));
  // With nothing left to try, the refused write stays in the plan, and the engine reports it.
  if (!standIn) return { object: preferred };
  const message = `The AuthorizationPolicy for Service ${guard.backend.service} was refused, so ${standIn.denied} are denied: ${refusal.message}`;
  return { object: standIn.object, finding: invalid(guard.route, "PolicyRefused", message) };
}

/** Without a provider, a DENY. */
function policyFor({ route, backend, reach }: Guard, provider?: string): KubeObject {
  const operation = {
    // Istio takes a `*` at one end only, so no value matches a domain's hosts on every port.
    hosts: reach.domains.length > 0 ? [] : reach.hosts.flatMap(hostSpellings),
    // On a TCP port Istio drops a rule's HTTP fields, and only `ports` keeps it off the workload's other ports.
    ports: reach.ports.map(String),
    paths: reach.path ? pathAndBelow(reach.path) : [],
  };
  return authorizationPolicy(outputMetadata(route, backend.name), {
    selector: { matchLabels: reach.selector },
    ...(provider ? { action: "CUSTOM", provider: { name: provider } } : { action: "DENY" }),
    rules: [rule({ operation })],
  });
}
