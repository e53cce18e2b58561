/** Gives each line of a report the place of the edit behind it, so that a code review can show it there. */
import { describeObject, type KubeObject } from "../../cluster/object.ts";
import type { ObjectChange } from "../../offline/changes.ts";
import type { Origin } from "../../offline/input-error.ts";
import { decide } from "../explain.ts";
import type { Model } from "../model.ts";
import type { AccessChange } from "./change.ts";

export function createLocator(changes: readonly ObjectChange[], before: Model, after: Model) {
  const findOrigin = (object: KubeObject) => after.originOf(object) ?? before.originOf(object);
  const edited = new Map<string, Origin>();
  for (const { object } of changes) {
    // An edit to an HTTPRouteGroup shows in a chain only through the policy that is generated from it.
    const source = after.findSource(object) ?? before.findSource(object) ?? object;
    const origin = findOrigin(source);
    if (origin) edited.set(describeObject(object), origin);
  }
  const findEdit = (names: readonly string[]) => names.map((name) => edited.get(name)).find(Boolean);
  const [firstEdit] = edited.values();

  /** The last object in a chain is the nearest to the verdict. */
  function findInChain({ example }: AccessChange): Origin | undefined {
    if (!example || edited.size === 0) return undefined;
    const { request, earlierRequest = request } = example;
    const listChain = (model: Model, query: typeof request) =>
      decide(model, query)
        .steps()
        .flatMap(({ object }) => (object ? describeObject(object) : []))
        .reverse();
    return findEdit(listChain(after, request)) ?? findEdit(listChain(before, earlierRequest));
  }

  return (change: AccessChange): AccessChange =>
    change.file ? change : { ...change, ...(findEdit(change.affects) ?? findInChain(change) ?? firstEdit) };
}
