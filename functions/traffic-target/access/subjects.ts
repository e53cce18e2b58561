/** Whom a target protects, and whom it lets in. */
import { dnsLabel, dnsSubdomain } from "../../../shared/runtime/dns-names.ts";
import type { Parsed } from "../../../shared/runtime/parse.ts";
import type { Subject } from "../smi/target.ts";
import { quote, type Warn } from "./warnings.ts";

/** The destination's account. Only its own namespace may say who can reach it. */
export function destinationAccount(destination: Subject, namespace: string): Parsed<string> {
  const problem = findProblem(destination);
  if (problem) return { ok: false, problem };
  if (destination.namespace && destination.namespace !== namespace) {
    return { ok: false, problem: `is in the namespace ${destination.namespace}, where its TrafficTarget must be too` };
  }
  return { ok: true, value: destination.name };
}

/**
 * Istio reads `cluster.local` as the mesh's own trust domain, whatever that is called:
 * https://istio.io/latest/docs/tasks/security/authorization/authz-td-migration/#best-practices
 */
export function resolvePrincipals(sources: readonly Subject[], namespace: string, warn: Warn): string[] {
  const principals = new Set<string>();
  for (const source of sources) {
    const problem = findProblem(source);
    if (problem) warn("InvalidSource", `The source ${quote(source.name)} ${problem}. It is granted nothing.`);
    else principals.add(`cluster.local/ns/${source.namespace || namespace}/sa/${source.name}`);
  }
  return [...principals].sort();
}

/** Names are checked because Istio would read a `*` in one as a wildcard. */
function findProblem({ kind, name, namespace }: Subject): string | undefined {
  if (kind !== "ServiceAccount") return `is of the kind ${quote(kind)}, and only ServiceAccount is supported`;
  if (!dnsSubdomain.safeParse(name).success) return "is not a valid name for a ServiceAccount";
  if (namespace && !dnsLabel.safeParse(namespace).success) return `has the invalid namespace ${quote(namespace)}`;
  return undefined;
}
