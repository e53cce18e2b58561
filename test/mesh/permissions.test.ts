/** A route match means the same as a predicate, and as the RBAC permission that is emitted from that. */
import { expect, test } from "bun:test";
import fc from "fast-check";
import { emitClusterCondition, readClusterCondition } from "../../shared/mesh/istio/cluster-condition.ts";
import { evaluate } from "../../shared/mesh/predicate/evaluate.ts";
import { not } from "../../shared/mesh/predicate/predicate.ts";
import { routeMatchPredicate } from "../../shared/mesh/routing/matches.ts";
import {
  emitPermission,
  exactPermission,
  readPermission,
  widenForRbac,
} from "../../shared/mesh/routing/permissions.ts";
import { permits } from "../auth-policy/envoy.ts";
import { Random } from "../simulation/random.ts";

const PATHS = ["/", "/a", "/a/", "/ab", "/a/7", "/a.b"];
const QUERIES = ["", "?v=2", "?v=22", "?w=1&v=2", "?v=1&v=2", "?vv=2", "?v&v=2"];

const queries = fc.array(
  fc.constantFrom("a.b=1", "a.b=11", "a.b=2", "a.b", "a.b=", "a", "a.", "a.bc=1", "axb=1", "", "?a.b=1"),
);
const withParameter = (type, value) =>
  routeMatchPredicate({
    path: { type: "PathPrefix", value: "/" },
    headers: [],
    queryParams: [{ type, name: "a.b", value }],
  });

function drawMatch(random) {
  const type = random.pick(["PathPrefix", "Exact", "RegularExpression"]);
  const header = {
    name: "X-Tier",
    ...random.pick([
      { type: "Exact", value: "g.ld" },
      { type: "RegularExpression", value: "g.ld" },
    ]),
  };
  return {
    path: { type, value: type === "RegularExpression" ? "/a/[0-9]+" : random.pick(PATHS) },
    method: random.pick([undefined, "GET"]),
    headers: random.pick([[], [header]]),
    queryParams: random.pick([[], [{ type: "Exact", name: "v", value: "2" }]]),
  };
}

function drawRequest(random) {
  const [path, query] = [random.pick(PATHS), random.pick(QUERIES)];
  const values = {
    path,
    "path and query": path + query,
    "query v": new URLSearchParams(query).get("v"),
    method: random.pick(["GET", "POST"]),
    "header x-tier": random.pick([null, "gold", "g.ld", "golden"]),
  };
  return (field) => values[field];
}

test("a permission that is read back takes the requests of the match that it was emitted from", () => {
  const random = new Random(1);
  const seen = { true: 0, false: 0 };
  for (let round = 0; round < 300; round++) {
    const match = drawMatch(random);
    const predicate = routeMatchPredicate(match);
    const readBack = readPermission(JSON.parse(JSON.stringify(exactPermission(predicate))));
    for (let sample = 0; sample < 30; sample++) {
      const request = drawRequest(random);
      const fits = evaluate(predicate, request);
      expect(evaluate(readBack, request), JSON.stringify(match)).toBe(fits);
      seen[fits]++;
    }
  }
  expect(Math.min(seen.true, seen.false)).toBeGreaterThan(300);
});

test("a permission of a form that is not modelled is unknown, and not taken for true or false", () => {
  const truth = evaluate(readPermission({ not_rule: { destination_port: 80 } }), () => null);
  expect(truth).toEqual({ unknown: "an RBAC permission has a form that is not modelled" });
});

test("the permission for a query parameter holds exactly when its first value is the one named", () => {
  const check = emitPermission(withParameter("Exact", "1"));
  const holds = fc.property(queries, (query) => {
    const first = query.find((pair) => pair.split("=")[0] === "a.b");
    return permits(check, { path: `/p&a.b=1?${query.join("&")}` }) === (first === "a.b=1");
  });
  fc.assert(holds, { seed: 1, numRuns: 500 });
});

test.each(["1+", "^1+$", "1|^$", "[^2]*"])("a parameter's regex %s is widened, and its negation narrowed", (regex) => {
  const predicate = withParameter("RegularExpression", regex);
  const [wide, narrow] = [emitPermission(predicate), emitPermission(not(widenForRbac(predicate)))];
  const holds = fc.property(queries, (query) => {
    const request = { path: `/p?${query.join("&")}` };
    const first = query.find((pair) => pair.split("=")[0] === "a.b");
    const fits = first !== undefined && new RegExp(`^(?:${regex})$`).test(first.slice("a.b=".length));
    return fits ? permits(wide, request) && !permits(narrow, request) : true;
  });
  fc.assert(holds, { seed: 1, numRuns: 500 });
  expect([permits(wide, { path: "/p?a=1" }), permits(narrow, { path: "/p?a=1" })]).toEqual([false, true]);
});

test("a condition on backends is read back as it was emitted", () => {
  const clusters = Array.from({ length: 5 }, (_, at) => `outbound|80||s${at}.shop.svc.`);
  expect(readClusterCondition(emitClusterCondition(clusters))).toEqual(clusters);
  expect(readClusterCondition({ const_expr: { bool_value: true } })).toBeUndefined();
});
