/** The subresources through which an object's `spec` changes without an update of the object itself. */
import { Denial } from "../../../shared/admission/denial.ts";
import type { ReviewedObject } from "../../../shared/admission/request.ts";
import { Deployment, ReplicaSet, StatefulSet } from "../../../shared/cluster/core-kinds.ts";
import { defineKind, type Kind } from "../../../shared/cluster/kind.ts";
import { type Policy, runsOn } from "../policy/compile.ts";
import type { PolicyIndex } from "../policy/policy-index.ts";
import type { FindKind } from "../policy/served-kinds.ts";
import type { Test } from "../rules/context.ts";
import { setAt, valueAt } from "../values/path.ts";
import { type Session, withReview } from "./runner.ts";
import { validate } from "./validate.ts";

/** Their reviews hold the whole Pod, as an update does. */
export const POD_SUBRESOURCES = ["ephemeralcontainers", "resize"];

const ReplicationController = defineKind({
  group: "",
  versions: ["v1"],
  kind: "ReplicationController",
  plural: "replicationcontrollers",
});

/** The built-in kinds that have a `scale`. */
export const SCALABLE_KINDS: readonly Kind[] = [Deployment, ReplicaSet, ReplicationController, StatefulSet];

const REPLICAS = ["spec", "replicas"];

/** A Scale leaves out a count of zero. */
const countReplicas = (object: unknown) => valueAt(object, REPLICAS) ?? 0;

/** The review of a scale holds only the count. This reads the parent, and validates it as an update to that count. */
export async function validateScale(
  scale: Readonly<ReviewedObject>,
  policies: PolicyIndex<Policy<Test>>,
  { readable, findKind }: { readable: readonly Kind[]; findKind: FindKind },
  session: Session,
): Promise<void> {
  const { resource, name, namespace, oldObject, reader } = session.review;
  if (!resource || !name) throw Denial.badRequest("malformed review: a scale needs request.resource and request.name");
  const { group, version, resource: plural } = resource;
  const kind = [...SCALABLE_KINDS, ...readable].find((known) => known.group === group && known.plural === plural);
  const apiVersion = group ? `${group}/${version}` : version;
  const parent = kind && (await reader.get({ ...kind, versions: [version] }, { namespace, name }));
  // The API server answers 404 itself for a parent that has just been deleted.
  if (kind && !parent) return;

  // A CRD says for itself where the count is kept, so one that is not in `spec.replicas` cannot be set here.
  const isUsable = kind && (SCALABLE_KINDS.includes(kind) || countReplicas(parent) === countReplicas(oldObject));
  if (parent && isUsable) {
    const scaled = setAt(parent, REPLICAS, countReplicas(scale));
    return validate(scaled, policies, withReview(session, { oldObject: parent }));
  }

  for (const policy of policies.all.filter((candidate) => runsOn(candidate, "UPDATE"))) {
    for (const selector of policy.selectors) {
      const isElsewhere = (selector.namespace ?? namespace) !== namespace || (selector.name ?? name) !== name;
      if (selector.apiVersion !== apiVersion || isElsewhere) continue;
      const selected = await findKind(selector);
      if (selected === "absent" || (selected !== "unknown" && selected.plural !== plural)) continue;
      const remedy = kind
        ? "its count is not in spec.replicas, so update the object itself"
        : `add ${selector.apiVersion}/${selector.kind} to MESHWRIGHT_REFERENCE_KINDS, so that the object can be read`;
      throw Denial.ruleError(`${policy.title} cannot judge this scale: ${remedy}`, { policy: policy.title });
    }
  }
}
