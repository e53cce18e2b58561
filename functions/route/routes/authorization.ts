/** The AuthorizationPolicy of each backend: CUSTOM where the provider can be asked, and DENY where it cannot. */
import * as z from "zod";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { labelSelector } from "../../../shared/cluster/selector.ts";
import { authorizationPolicy, rule } from "../../../shared/desired/authorization-policy.ts";
import { hostSpellings, pathAndBelow } from "../../../shared/desired/request-forms.ts";
import { type Finding, invalid, warning } from "../../../shared/reconcile/plan.ts";
import type { Refusal } from "../../../shared/reconcile/reconciler.ts";
import { outputMetadata, PROVIDER_ANNOTATION } from "../labels.ts";
import type { Existing, Outcome } from "./outputs.ts";
import { ProviderClaims } from "./providers.ts";
import type { RequestMatch } from "./request-match.ts";
import type { Backend, ResolvedRoute } from "./resolve.ts";

type FindRefusal = (object: KubeObject) => Refusal | undefined;

interface BackendMatch {
  route: KubeObject;
  backend: Backend;
  match: RequestMatch;
}

const storedClaim = z.object({ selector: labelSelector, provider: z.object({ name: z.string() }) });

/** `routes` come oldest first, and the oldest keeps its provider. */
export function planAuthorization(
  routes: readonly ResolvedRoute[],
  existing: Existing,
  { refusalOf, isAmbient }: { refusalOf: FindRefusal; isAmbient: boolean },
): Outcome {
  const outcome: Outcome = { wanted: [], kept: [], findings: [] };
  const claims = new ProviderClaims();
  for (const resolved of routes) {
    const { route, intent, backends = [] } = resolved;

    for (const backend of backends) {
      const provider = backend.closed || isAmbient ? undefined : intent.provider;
      if (!backend.match || (intent.provider === undefined && !backend.closed)) continue;
      const target = { route, backend, match: backend.match };
      const obstacle = provider === undefined ? undefined : obstacleTo(provider, target, claims);
      const preferred = policyFor(target, obstacle ? undefined : provider);
      const { object, finding } = unlessRefused(preferred, target, refusalOf);
      outcome.wanted.push({ route, object });
      outcome.findings.push(...[obstacle, finding].filter((found) => found !== undefined));
    }
    if (intent.provider === undefined && !intent.unclear) continue;
    for (const object of existing.unresolved(resolved)) {
      outcome.kept.push({ route, object });
      const held = storedClaim.safeParse(object.spec).data;
      if (!held) continue;
      claims.claim(held.selector.matchLabels ?? {}, { provider: held.provider.name, route: route.metadata.name });
    }
  }
  return outcome;
}

function obstacleTo(
  provider: string,
  { route, backend, match }: BackendMatch,
  claims: ProviderClaims,
): Finding | undefined {
  const closed = `this Route's requests to Service ${backend.service} are denied`;
  if (provider === "") {
    return invalid(route, "EmptyProvider", `${PROVIDER_ANNOTATION} is empty, so ${closed}. Name a provider in it.`);
  }
  const conflicting = claims.claim(match.selector, { provider, route: route.metadata.name });
  if (!conflicting) return undefined;
  const message = `Route ${conflicting.route} already uses another provider for the same pods, and Istio allows one, so ${closed}. Give both Routes the same provider.`;
  return warning(route, "ProviderConflict", message);
}

/** A refused policy would leave the Route open, so a DENY stands in: on its own requests, or else on its ports. */
function unlessRefused(
  preferred: KubeObject,
  target: BackendMatch,
  refusalOf: FindRefusal,
): { object: KubeObject; finding?: Finding } {
  const refusal = refusalOf(preferred);
  if (!refusal) return { object: preferred };
  const wholePorts = { ...target.match, hosts: [], path: undefined };
  const fallback = [
    { denied: "this Route's requests to it", object: policyFor(target) },
    { denied: "all requests to its ports", object: policyFor({ ...target, match: wholePorts }) },
  ].find(({ object }) => !refusalOf(object));
  // With nothing left to try, the refused write stays in the plan, and the engine reports it.
  if (!fallback) return { object: preferred };
  const message = `The AuthorizationPolicy for Service ${target.backend.service} was refused, so ${fallback.denied} are denied: ${refusal.message}`;
  return { object: fallback.object, finding: invalid(target.route, "PolicyRefused", message) };
}

/** Builds a CUSTOM policy, or a DENY if there is no provider. */
function policyFor({ route, backend, match }: BackendMatch, provider?: string): KubeObject {
  const operation = {
    // Istio takes a `*` at one end only, so no value matches a domain's hosts on every port.
    hosts: match.domains.length > 0 ? [] : match.hosts.flatMap(hostSpellings),
    // On a TCP port Istio drops a rule's HTTP fields, and only `ports` keeps it off the workload's other ports:
    // https://istio.io/latest/docs/tasks/security/authorization/authz-tcp/
    ports: match.ports.map(String),
    paths: match.path ? pathAndBelow(match.path) : [],
  };
  return authorizationPolicy(outputMetadata(route, backend.name), {
    selector: { matchLabels: match.selector },
    ...(provider ? { action: "CUSTOM", provider: { name: provider } } : { action: "DENY" }),
    rules: [rule({ operation })],
  });
}
