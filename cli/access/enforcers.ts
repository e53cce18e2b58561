/** The policies at a workload. A gateway may have thousands, of which a request meets only those for its host. */
import { withoutPort } from "../../shared/authorino/host-lookup.ts";
import { append, cached, unique } from "../../shared/collections.ts";
import { type Authorizer, createAuthorizer, type Enforcer, type Mesh, type Policy } from "../../shared/istio/index.ts";
import type { Workload } from "./workloads.ts";

const FEW = 32;

/** Given a host, the enforcer may lack policies, but judges HTTP requests for that host as the whole one does. */
export function enforcersOf(
  authorizer: Authorizer,
  mesh: Partial<Mesh>,
): (workload: Workload, host?: string) => Enforcer {
  const whole = new Map<Workload, Enforcer>();
  const byHost = new Map<Workload, (name: string) => Enforcer>();
  return (workload, host) => {
    const enforcer = cached(whole, workload, () => authorizer.at(workload));
    if (host === undefined || enforcer.policies.length <= FEW) return enforcer;
    return cached(byHost, workload, () => indexByHost(enforcer, workload, mesh))(withoutPort(host).toLowerCase());
  };
}

function indexByHost(enforcer: Enforcer, workload: Workload, mesh: Partial<Mesh>): (name: string) => Enforcer {
  const named = new Map<string, Policy[]>();
  const general: Policy[] = [];
  // One policy of each provider stays, since a second provider fails the rules of the first.
  const providers = new Set<string | undefined>();
  for (const policy of enforcer.policies) {
    const hosts = providers.has(policy.provider) ? hostsOf(policy) : undefined;
    if (!policy.doubt) providers.add(policy.provider);
    if (hosts) for (const host of hosts) append(named, host, policy);
    else general.push(policy);
  }
  if (general.length > FEW) return () => enforcer;
  const built = new Map<string, Enforcer>();
  const objectsFor = (name: string) => unique([...general, ...(named.get(name) ?? [])].map(({ object }) => object));
  return (name) => cached(built, name, () => createAuthorizer(objectsFor(name), mesh).at(workload));
}

/** The names outside which the policy has no effect, if it has such a list. */
function hostsOf({ action, doubt, rules }: Policy): string[] | undefined {
  const lists = rules.flatMap(({ operations }) =>
    operations.map(
      (limits) => limits.find(({ attribute, negated }) => attribute === "request.host" && !negated)?.values,
    ),
  );
  const names = lists.flatMap((values = ["*"]) => values.map((value) => withoutPort(value).toLowerCase()));
  return action === "ALLOW" || doubt || names.some((name) => name.includes("*")) ? undefined : unique(names);
}
