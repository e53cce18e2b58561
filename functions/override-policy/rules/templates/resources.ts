/** The `resources` and `resourcesOversell` templates, which work on the first container. */
import type { Checks } from "../../policy/checks.ts";
import type { Operation, Resources, Template } from "../../policy/schema.ts";
import type { Subject } from "../../policy/selector.ts";
import { renderDropAmounts, renderOversell, renderSetAmounts, type Share } from "../../rendered/resources.ts";
import { dropKeys, type Path, valueAt } from "../../values/path.ts";
import { formatQuantity, isZeroQuantity } from "../../values/quantity.ts";
import { compare, multiply, ratio, roundHalfUp } from "../../values/rational.ts";
import { type Amount, checkAmounts, compileFactor, listAmounts, quantityAt, setQuantity } from "../amounts.ts";
import type { Rendered, Step } from "../context.ts";
import { onPodSpec } from "../pod-spec.ts";

const FACTORS = [
  { field: "cpuFactor", resource: "cpu" },
  { field: "memoryFactor", resource: "memory" },
  { field: "diskFactor", resource: "ephemeral-storage" },
] as const;

export function compileResources(
  operation: Operation,
  resources: Resources | undefined,
  checks: Checks,
): Rendered<Step> | undefined {
  const amounts = listAmounts(resources ?? {});
  if (amounts.length === 0) return checks.refuse("required: requests or limits");
  if (operation === "remove") return dropping(amounts);
  checkAmounts(amounts, checks);
  return {
    run: forEach(amounts, (object, at, { side, resource, quantity }) =>
      setQuantity(object, [...at, side, resource], quantity),
    ),
    render: () => renderSetAmounts(amounts),
  };
}

export function compileOversell(
  operation: Operation,
  factors: Template["resourcesOversell"],
  checks: Checks,
): Rendered<Step> | undefined {
  const listed = FACTORS.flatMap(({ field, resource }) => {
    const text = factors?.[field];
    return text ? { resource, text, at: checks.at(field) } : [];
  });
  if (listed.length === 0) return checks.refuse("required: cpuFactor, memoryFactor or diskFactor");
  if (operation === "remove") return dropping(listed.map(({ resource }) => ({ side: "requests", resource })));
  const shares = listed.flatMap(({ resource, text, at }) => {
    const factor = compileFactor(text, at);
    if (factor && compare(factor, ratio(1n)) > 0) at.refuse("may not be above 1: a request cannot exceed its limit");
    return factor ? { resource, factor } : [];
  });
  return { run: forEach(shares, requestShare), render: () => renderOversell(shares) };
}

function requestShare(object: Subject, resources: Path, { resource, factor }: Share): Subject {
  const request = [...resources, "requests", resource];
  const limit = quantityAt(object, [...resources, "limits", resource]);
  if (!limit || (resource === "cpu" && isZeroQuantity(valueAt(object, request)))) return object;
  return setQuantity(object, request, formatQuantity(resource, multiply(limit, factor), roundHalfUp));
}

function dropping(names: readonly Omit<Amount, "quantity">[]): Rendered<Step> {
  return {
    run: forEach(names, (object, at, { side, resource }) => dropKeys(object, [...at, side], [resource])),
    render: () => renderDropAmounts(names),
  };
}

function forEach<Item>(items: readonly Item[], edit: (object: Subject, resources: Path, item: Item) => Subject): Step {
  return onPodSpec((object, podSpec) => {
    const container = [...podSpec, "containers", "0"];
    if (valueAt(object, container) === undefined) return object;
    return items.reduce((result, item) => edit(result, [...container, "resources"], item), object);
  });
}
