/** The names by which a user can ask about a caller or a destination. */
import { indexGatewayPods } from "../shared/analysis/gateway-proxies.ts";
import type { Model } from "../shared/analysis/model.ts";
import { parseName } from "../shared/analysis/query.ts";
import { Service } from "../shared/cluster/core-kinds.ts";
import { qualifiedName } from "../shared/cluster/object.ts";
import { unique } from "../shared/runtime/collections.ts";
import { isWithinTypos } from "../shared/runtime/spelling.ts";

/** Lists the accounts of the workloads, and those that Istio gives to the proxies of Gateways. */
export function listAccounts(model: Model): string[] {
  return unique([...model.workloads.accounts(), ...indexGatewayPods(model).keys()]).sort();
}

/** `others` are further accounts that the name may be meant for. */
export function explainUnknownName(model: Model, name: string, others: readonly string[] = []): string {
  const objects = [...model.workloads.all.flatMap(({ object }) => object ?? []), ...model.ofKind(Service)];
  const references = objects.map(({ kind, metadata }) => `${kind}/${qualifiedName(metadata)}`);
  const candidates = parseName(name).kind ? references : [...listAccounts(model), ...others, ...references];
  const tests = [
    // A Gateway's account is named after it, and a workload may run as an account of another name.
    (candidate: string) => candidate.endsWith(`/${name}`),
    ...[1, 2].map((typos) => (candidate: string) => isWithinTypos(name, candidate, typos)),
    (candidate: string) => candidate.startsWith(`${name}-`),
  ];
  const nearest = tests.map((isNear) => candidates.find(isNear)).find(Boolean);
  return `no such workload: ${name}.${nearest ? ` Did you mean ${nearest}?` : ""}`;
}
