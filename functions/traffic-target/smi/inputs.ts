/** How `explain`, `diff` and `graph` name and place a TrafficTarget. */
import type { InputKind } from "../../../shared/reconcile/reconciler.ts";
import { destinationAccount } from "../access/subjects.ts";
import { TrafficTarget } from "./kinds.ts";
import { readTarget, salvageDestination } from "./target.ts";

export const targetInput: InputKind = {
  kind: TrafficTarget,
  targets(target) {
    const destination = salvageDestination(target);
    const account = destination && destinationAccount(destination, target.metadata.namespace ?? "");
    return account?.ok ? [{ kind: "ServiceAccount", name: account.value }] : [];
  },
  uses(target) {
    const read = readTarget(target);
    return read.ok ? read.value.rules.map(({ kind, name }) => ({ kind, name })) : [];
  },
};
