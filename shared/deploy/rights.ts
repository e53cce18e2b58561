/** The rights that follow from a function's declarations. */
import type { MeshFunction } from "../app/function.ts";
import { Event, Lease } from "../cluster/core-kinds.ts";
import type { Kind } from "../cluster/kind.ts";
import type { Edited, Reconciler } from "../reconcile/reconciler.ts";
import { sweepLeaseName } from "../reconcile/sweep-state.ts";
import type { SourceGroup } from "./source-groups.ts";

/** One rule of a role. */
export interface Right {
  group: string;
  /** With its subresource, as in `gateways/status`. */
  resource: string;
  verbs: readonly string[];
  /** The only namespace in which it holds. */
  namespace?: string;
  /** The only object for which it holds. */
  name?: string;
}

const READ = ["get", "list"];
export const FOLLOW = [...READ, "watch"];

export function right(
  { group, plural }: Kind,
  verbs: readonly string[],
  { subresource, ...limits }: Pick<Right, "namespace" | "name"> & { subresource?: string } = {},
): Right {
  return { group, resource: subresource ? `${plural}/${subresource}` : plural, verbs, ...limits };
}

/**
 * For the server that takes the function's events, where `namespace` is the install's. Kinds whose CRD is optional are
 * included, since the API server answers 403 before it would say that a kind is not served.
 */
export function functionRights(meshFunction: MeshFunction, namespace: string): Right[] {
  const { reconcilers = [] } = meshFunction;
  // Events and pings run the webhook's handlers too: on stored objects, and on reviews that come as CloudEvents.
  return [
    ...reconcilers.flatMap((reconciler) => reconcilerRights(reconciler, namespace)),
    ...webhookRights(meshFunction),
  ];
}

function reconcilerRights(
  { name, watches, reads = [], readsIfServed = [], owns = [], edits = [] }: Reconciler,
  namespace: string,
): Right[] {
  const inputs =
    owns.length > 0
      ? watches.filter(
          ({ kind, seeds }) => seeds && edits.some((edited) => edited.kind === kind && edited.status !== "only"),
        )
      : [];
  return [
    ...[...watches.map(({ kind }) => kind), ...reads, ...readsIfServed].map((kind) => right(kind, READ)),
    ...owns.map(({ kind, within }) =>
      right(kind, [...READ, "create", "update", "delete"], { namespace: within?.namespace }),
    ),
    ...edits.flatMap(editRights),
    // OpenShift asks this of whoever sets `blockOwnerDeletion`. It adds nothing to the right to patch the owner.
    ...inputs.map(({ kind }) => right(kind, ["update"], { subresource: "finalizers" })),
    right(Event, ["list", "create"]),
    // RBAC cannot limit a create to one name.
    right(Lease, ["create"], { namespace }),
    right(Lease, ["get", "update"], { namespace, name: sweepLeaseName(name) }),
  ];
}

export function editRights({ kind, status, rights = {} }: Edited): Right[] {
  return [
    ...(status === "only" ? [] : [right(kind, ["patch"])]),
    ...Object.entries(rights).map(([subresource, verbs]) => right(kind, verbs, { subresource })),
    ...(status ? [right(kind, ["patch"], { subresource: "status" })] : []),
  ];
}

/** For the handlers of reviews. They write nothing, and may fetch what its function keeps in a fixed namespace. */
export function webhookRights({ webhook, reconcilers = [] }: MeshFunction): Right[] {
  if (!webhook) return [];
  const kept = reconcilers.flatMap(({ owns = [] }) => owns).filter(({ within }) => within?.namespace);
  return [
    ...webhook.policyKinds.map((kind) => right(kind, FOLLOW)),
    ...webhook.reads.map((kind) => right(kind, READ)),
    ...kept.map(({ kind, within }) => right(kind, ["get"], { namespace: within?.namespace })),
  ];
}

export function sourceRights(groups: readonly SourceGroup[]): Right[] {
  return groups.flatMap(({ kinds }) => kinds).map((kind) => right(kind, FOLLOW));
}
