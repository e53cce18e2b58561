/** All that differs between two configurations. */
import type { Model } from "../model.ts";
import { type AccessChange, accessChanges, inOrder } from "./access.ts";
import { type ChangedObject, describeChange, objectChanges } from "./objects.ts";
import { withOtherPorts } from "./other-ports.ts";
import { unmodelledChanges } from "./unmodelled.ts";

export interface Report {
  objects: ChangedObject[];
  access: AccessChange[];
}

export function compareModels(before: Model, after: Model): Report {
  const changes = objectChanges(before, after);
  const objects = changes.map((change) => describeChange(change, before, after));
  return {
    objects: [...objects.filter(({ source }) => !source), ...objects.filter(({ source }) => source)],
    access: inOrder([
      ...withOtherPorts(accessChanges(before, after), before, after),
      ...unmodelledChanges(changes, before, after),
    ]),
  };
}

export function mayWiden({ access }: Report): boolean {
  return access.some(({ direction }) => direction !== "narrowed");
}
