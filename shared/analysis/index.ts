/**
 * `meshwright/analysis`: who can reach what, from files or from a cluster.
 *
 * @example
 * const { model } = await loadFiles([trafficTarget], ["policies/"]);
 * explain(model, { from: "shop/web", to: "shop/api", port: 8080, method: "GET", path: "/orders" }).verdict;
 */

import { type Explanation, explain as explainQuery } from "./explain.ts";
import type { Model } from "./model.ts";
import { parseQuery, type Query } from "./query.ts";

export type { AccessChange } from "./diff/change.ts";
export { compareModels as compare, mayWiden, type Report } from "./diff/compare.ts";
export type { Explanation } from "./explain.ts";
export type { Verdict } from "./hops/hop.ts";
export { type Loaded, loadCluster, loadFiles, loadObjects } from "./load.ts";
export type { Model } from "./model.ts";
export type { Query } from "./query.ts";

/** Throws a `TypeError` that names the field at fault if the query is not valid. */
export function explain(model: Model, query: Query | { url: string }): Explanation {
  const parsed = parseQuery(query);
  if (!parsed.ok) throw new TypeError(parsed.problem);
  return explainQuery(model, parsed.value);
}
