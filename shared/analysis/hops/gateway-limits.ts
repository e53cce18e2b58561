/** Shows the limits that count a request at a gateway. They never change a verdict. */
import { evaluate } from "../../mesh/predicate/evaluate.ts";
import type { Facts } from "../../mesh/predicate/fields.ts";
import { isUnknown } from "../../mesh/predicate/truth.ts";
import { groupBy } from "../../runtime/collections.ts";
import { findRouteLimits, type RouteLimit } from "../gateway-limits.ts";
import type { Layer } from "../model.ts";
import { always, type TraceStep } from "./hop.ts";

/** A route's limits are all counted before the authorizer, or all after it. */
export function gatewayLimitLayer({ isAfterAuth }: { isAfterAuth: boolean }): Layer {
  return {
    hopsAt(model, { workload, gateway }) {
      const route = gateway?.envoyRoute;
      if (!route) return [];
      const steps = (facts: Facts) => {
        const limits = findRouteLimits(model, workload, route.virtualHost, route.name);
        const here = limits.filter(({ patch }) => patch.isAfterAuth === isAfterAuth);
        return [...groupBy(here, ({ id }) => id).values()].flatMap((rates) => traceLimit(rates, facts));
      };
      return [{ ...always({ steps }), onlyReports: true }];
    },
  };
}

/** `rates` are the entries of one limit. */
function traceLimit(rates: readonly RouteLimit[], facts: Facts): TraceStep[] {
  const [limit] = rates;
  const applies = limit && evaluate(limit.when, facts);
  if (!limit || !applies) return [];
  const per = limit.counters.length > 0 ? ` for each ${limit.counters.join(" and ")}` : "";
  const details = rates.map(({ requests, seconds }) => `${requests} requests in ${seconds} s${per}`);
  const text = isUnknown(applies) ? `${limit.name}, which may apply: ${applies.unknown}` : limit.name;
  return [{ stage: "limit", object: limit.policy, text, details }];
}
