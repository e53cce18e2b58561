/** Finds what a client outside the cluster reaches with no credentials, all the way to the pods behind a route. */
import type { KubeObject } from "../../cluster/object.ts";
import type { Model } from "../model.ts";
import { describeQuery } from "../query.ts";
import {
  FROM_OUTSIDE,
  findRouteOfLabel,
  listExposedServices,
  listWaysIn,
  NO_CREDENTIALS,
  targetDestination,
  targetIngress,
} from "../reach/targets.ts";
import { type Breach, findBreach } from "./breaches.ts";
import type { Fault } from "./finding.ts";

function findOpenRoutes(model: Model): Map<KubeObject, Breach> {
  const breaches = new Map<KubeObject, Breach>();
  for (const ingress of listWaysIn(model, true)) {
    const target = targetIngress(model, ingress, NO_CREDENTIALS);
    for (const [label, taken] of target.effects) {
      const route = findRouteOfLabel(model, label);
      const breach = route && !breaches.get(route)?.isCertain && findBreach(model, target, taken, "authenticated");
      if (breach) breaches.set(route, breach);
    }
  }
  return breaches;
}

export function findOpenServices(model: Model): [KubeObject, Breach][] {
  return listExposedServices(model).flatMap(({ object, ...destination }): [KubeObject, Breach][] => {
    const breach = findBreach(
      model,
      targetDestination(model, destination, FROM_OUTSIDE, NO_CREDENTIALS),
      true,
      "authenticated",
    );
    return breach ? [[object, breach]] : [];
  });
}

export function checkOpenness(model: Model): Fault[] {
  return [...findOpenRoutes(model), ...findOpenServices(model)].map(([object, { isCertain, example, summary }]) => {
    const request = example ? describeQuery(example) : "a request from outside";
    const message = isCertain
      ? `${request} gets through with no credentials`
      : `${request} may get through with no credentials: ${summary}`;
    return { severity: "warning", code: "open-to-outside", object, about: isCertain, message, example };
  });
}
