/** `origin`: edits that are written as the Pod fields that they change. */
import { equalJson } from "../../../shared/patch/json.ts";
import type { Checks } from "../policy/checks.ts";
import type { Operation, Origin } from "../policy/schema.ts";
import type { Subject } from "../policy/selector.ts";
import { dropKeys, listAt, type Path, setAt, setKeys, valueAt } from "../values/path.ts";
import { formatQuantity, sameQuantity } from "../values/quantity.ts";
import { multiply, truncate } from "../values/rational.ts";
import { RuleError } from "../values/rule-error.ts";
import { checkAmounts, compileFactor, listAmounts, quantityAt, SIDES, setQuantity } from "./amounts.ts";
import type { Step } from "./context.ts";
import { onPodSpec, type PodSpecEdit } from "./pod-spec.ts";
import { compileTolerations, spelledOut } from "./toleration.ts";

const MERGED = ["annotations", "labels", "nodeSelector", "tolerations"] as const;
const REPLACED = [
  "hostNetwork",
  "schedulerName",
  "affinity",
  "topologySpreadConstraints",
  "resourceRequirements",
  "resourceOversell",
] as const;
const OVERSOLD = ["cpu", "memory", "storage", "ephemeral-storage"];

export function compileOrigins(origins: readonly Origin[], checks: Checks): Step[] {
  return origins.flatMap((origin, index) => {
    const at = checks.at(index);
    const setsResources = ({ type, containerCount = 0 }: Origin) =>
      type === "resourceRequirements" && containerCount === (origin.containerCount ?? 0);
    if (origin.type === "resourceOversell" && origins.some(setsResources)) {
      at.at("type").refuse("one rule may not have both resourceRequirements and resourceOversell for a container");
    }
    return compileOrigin(origin, at) ?? [];
  });
}

function compileOrigin(origin: Origin, checks: Checks): Step | undefined {
  const type = checks.at("type").oneOf(origin.type, [...MERGED, ...REPLACED]);
  const allowed: Operation[] = REPLACED.some((name) => name === type) ? ["replace"] : ["add", "replace", "remove"];
  if (!checks.at("operation").oneOf(origin.operation, allowed) || !type) return undefined;
  switch (type) {
    case "annotations":
    case "labels":
      return (object) => editMap(object, ["metadata", type], origin, origin[type]);
    case "nodeSelector":
      return onPodSpec((object, podSpec) => editMap(object, [...podSpec, type], origin, origin[type]));
    case "tolerations":
      return onPodSpec(tolerationsEdit(origin, checks.at(type)));
    case "resourceRequirements":
      checkAmounts(listAmounts(origin[type] ?? {}), checks.at(type));
      return onResources(origin, checks, (object, at) => setResources(object, at, origin));
    case "resourceOversell":
      return onResources(origin, checks, oversellEdit(origin, checks.at("resourcesOversell")));
    default:
      return onPodSpec((object, podSpec) => setOrClear(object, [...podSpec, type], origin[type]));
  }
}

/** The API server stores no empty value in these fields, so writing one would be a change on every update. */
function setOrClear(object: Subject, path: Path, value: unknown): Subject {
  const isEmpty = !value || (typeof value === "object" && Object.keys(value).length === 0);
  return isEmpty ? dropKeys(object, path.slice(0, -1), path.slice(-1)) : setAt(object, path, value);
}

function editMap(object: Subject, path: Path, origin: Origin, entries: Record<string, string> = {}): Subject {
  if (origin.replace) return setOrClear(object, path, entries);
  return origin.operation === "remove" ? dropKeys(object, path, Object.keys(entries)) : setKeys(object, path, entries);
}

function tolerationsEdit({ operation, replace, tolerations = [] }: Origin, checks: Checks): PodSpecEdit {
  const listed = compileTolerations(tolerations, checks);
  const identity = (toleration: unknown) => JSON.stringify({ ...spelledOut(toleration), seconds: undefined });
  const identities = new Set(listed.map(identity));
  return (object, podSpec) => {
    const path = [...podSpec, "tolerations"];
    if (replace) return setOrClear(object, path, listed);
    const others = listAt(object, path).filter((present) => !identities.has(identity(present)));
    return setOrClear(object, path, operation === "remove" ? others : [...listed, ...others]);
  };
}

function onResources({ containerCount = 0 }: Origin, checks: Checks, edit: PodSpecEdit): Step {
  if (containerCount < 0) checks.at("containerCount").refuse("expected an index, from 0");
  return onPodSpec((object, podSpec, context) => {
    const container = [...podSpec, "containers", String(containerCount)];
    if (valueAt(object, container) === undefined) throw new RuleError(`there is no container ${containerCount}`);
    return edit(object, [...container, "resources"], context);
  });
}

function setResources(object: Subject, at: Path, { resourceRequirements = {} }: Origin): Subject {
  const resources = listAmounts(resourceRequirements).reduce((result, { side, resource, quantity }) => {
    const present = valueAt(object, [...at, side, resource]);
    return setAt(result, [side, resource], sameQuantity(present, quantity) ? present : quantity);
  }, {});
  return equalJson(resources, valueAt(object, at) ?? {}) ? object : setAt(object, at, resources);
}

function oversellEdit({ resourcesOversell = {} }: Origin, checks: Checks): PodSpecEdit {
  const factors = Object.entries(resourcesOversell).flatMap(([side, listed]) => {
    if (!checks.at(side).oneOf(side, SIDES)) return [];
    return Object.entries(listed).flatMap(([resource, text]) => {
      const factor = compileFactor(text, checks.at(side, resource));
      if (OVERSOLD.includes(resource)) return factor ? { side, resource, factor } : [];
      checks.at(side, resource).warn(`is skipped: only ${OVERSOLD.join(", ")} can be oversold`);
      return [];
    });
  });
  return (object, resources, { oldObject, isRepeat }) =>
    (isRepeat ? [] : factors).reduce((result, { side, resource, factor }) => {
      const path = [...resources, side, resource];
      const amount = quantityAt(result, path);
      // What an update leaves as it was has been multiplied already.
      if (!amount || sameQuantity(valueAt(result, path), valueAt(oldObject, path))) return result;
      return setQuantity(result, path, formatQuantity(resource, multiply(amount, factor), truncate));
    }, object);
}
