/**
 * `meshwright/analysis`: who can reach what, from files or from a cluster.
 *
 * @example
 * const { model } = await loadFiles([trafficTarget], ["policies/"]);
 * explain(model, { from: "shop/web", to: "shop/api", port: 8080, method: "GET", path: "/orders" }).verdict;
 */

import { type Proof, parseStatement, prove as proveStatement } from "./check/statements.ts";
import { type Explanation, explain as explainQuery } from "./explain.ts";
import type { Model } from "./model.ts";
import { parseQuery, type Query } from "./query.ts";

export { check } from "./check/check.ts";
export type { CheckFinding } from "./check/finding.ts";
export type { Proof } from "./check/statements.ts";
export type { AccessChange } from "./diff/change.ts";
export { compareModels as compare, mayWiden, type Report } from "./diff/compare.ts";
export type { Explanation } from "./explain.ts";
export type { Verdict } from "./hops/hop.ts";
export { type Loaded, loadCluster, loadFiles, loadObjects } from "./load.ts";
export type { Model } from "./model.ts";
export type { Query } from "./query.ts";
export { type Access, whoCan } from "./reach/who-can.ts";

/** Throws a `TypeError` that names the field at fault if the query is not valid. */
export function explain(model: Model, query: Query | { url: string }): Explanation {
  const parsed = parseQuery(query);
  if (!parsed.ok) throw new TypeError(parsed.problem);
  return explainQuery(model, parsed.value);
}

/** The statement has the fields that it has in meshwright.yaml. It throws a `TypeError` if they are not valid. */
export function prove(model: Model, statement: object): Proof {
  const parsed = parseStatement(statement);
  if (!parsed.ok) throw new TypeError(parsed.problem);
  return proveStatement(model, parsed.value);
}
