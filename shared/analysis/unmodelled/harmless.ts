/** Recognizes everyday changes that cannot widen access, even in an object whose effect is not known. */
import * as z from "zod";
import { isKind } from "../../cluster/kind.ts";
import type { KubeObject } from "../../cluster/object.ts";
import { HTTPRoute } from "../../mesh/routing/kinds.ts";
import type { ObjectChange } from "../../offline/changes.ts";
import { canonicalJson } from "../../patch/canonical-json.ts";
import { equalJson } from "../../patch/json.ts";
import { groupBy, unique } from "../../runtime/collections.ts";

/** Every release of a chart changes these on all of its objects. */
const RELEASE_LABELS = ["helm.sh/chart", "chart", "app.kubernetes.io/version"];

const withRules = z.looseObject({ rules: z.array(z.looseObject({})) });

/** Nothing refers to these by name, as a policy in other files may to a route. */
const NAMELESS_KINDS = ["NetworkPolicy", "ReferenceGrant"];

export function withoutHarmless(changes: readonly ObjectChange[]): ObjectChange[] {
  const movable = changes.filter(({ action, object }) => action !== "changed" && NAMELESS_KINDS.includes(object.kind));
  const alike = groupBy(movable, ({ object }) => {
    const substance = withoutIrrelevantFields(object);
    return canonicalJson({ ...substance, metadata: { ...substance.metadata, name: "" } });
  });
  const renamed = new Set(
    [...alike.values()].filter((group) => unique(group.map(({ action }) => action)).length > 1).flat(),
  );
  return changes.filter((change) => !renamed.has(change) && !isHarmless(change));
}

function isHarmless(change: ObjectChange): boolean {
  const { object } = change;
  return (
    change.action === "changed" && equalJson(withoutIrrelevantFields(change.before), withoutIrrelevantFields(object))
  );
}

function withoutIrrelevantFields(object: KubeObject) {
  const labels = Object.entries(object.metadata.labels ?? {}).filter(([key]) => !RELEASE_LABELS.includes(key));
  const route = isKind(object, HTTPRoute) ? withRules.safeParse(object.spec).data : undefined;
  const rules = route?.rules.map(({ timeouts: _, retry: __, ...rule }) => rule);
  return {
    ...object,
    metadata: { ...object.metadata, labels: Object.fromEntries(labels) },
    ...(rules && { spec: { ...route, rules } }),
  };
}
