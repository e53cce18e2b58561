import { expect, test } from "bun:test";
import fc from "fast-check";
import { mergePolicies } from "../../shared/mesh/kuadrant/effective-policy.ts";
import { listPaths, PolicyIndex, placePolicy } from "../../shared/mesh/kuadrant/targets.ts";
import { buildTopology } from "../../shared/mesh/routing/topology.ts";
import { gateway, policyOn, route } from "./objects.ts";

const edge = gateway("shop/edge", ["a.test", "b.test"]);
const http = route("shop/cart", ["a.test", "b.test"], [["/pay", "pay"], ["/"]]);
const grpc = { ...route("shop/cart", ["a.test"], [["/"]]), kind: "GRPCRoute" };
const topology = buildTopology(
  { classes: [], gateways: [edge], routes: [http, grpc], namespaces: [] },
  { offline: true },
);
const paths = topology.gateways.get("shop/edge").attachments.flatMap(listPaths);

/** The last two name no section: a rule with a name has no number, and a route has no listener. */
const TARGETS = [
  [edge],
  [edge, "l0"],
  [edge, "l1"],
  [http],
  [http, "pay"],
  [http, "rule-2"],
  [grpc],
  [grpc, "rule-1"],
  [http, "rule-1"],
  [http, "l0"],
];

const drawn = fc.record({
  on: fc.constantFrom(...TARGETS),
  day: fc.constantFrom("01", "02", "03", undefined),
  isOverride: fc.boolean(),
  strategy: fc.constantFrom("atomic", "merge"),
  ids: fc.subarray(["a", "b", "c"], { minLength: 1 }),
  hasWhen: fc.boolean(),
});

/** The rules in their plainest form, from the top down. It gives each part's policy, and whether `when` binds it. */
function model([top, ...rest], lowerWhen) {
  if (!top) return {};
  const own = Object.fromEntries([...top.parts.keys()].map((id) => [id, { by: top.name, free: false }]));
  if (rest.length === 0 || (top.isOverride && top.strategy === "atomic")) return own;
  const below = model(rest, lowerWhen);
  if (top.strategy === "atomic") return below;
  const result = top.isOverride ? { ...below, ...own } : { ...own, ...below };
  if (result.when?.by === top.name) for (const part of Object.values(result)) part.free = false;
  else if (top.isOverride && result.when && lowerWhen === "dropped") delete result.when;
  else if (top.isOverride && result.when) for (const part of Object.values(own)) part.free = true;
  return result;
}

function listByModel(policies, { listener, route: { object }, rule }) {
  const levels = [
    [edge],
    [edge, listener.name],
    [object],
    [object, object.spec.rules[rule].name ?? `rule-${rule + 1}`],
  ];
  const rank = ({ day = "99", name }) => `${day} ${name}`;
  return levels.flatMap(([target, section]) =>
    policies.filter(({ on }) => on[0] === target && on[1] === section).sort((a, b) => (rank(a) < rank(b) ? -1 : 1)),
  );
}

const flatten = ({ holders, unconditional }) =>
  Object.fromEntries([...holders].map(([id, policy]) => [id, { by: policy.name, free: unconditional.has(policy) }]));

test.each(["dropped", "confined"])(
  "the effective policy is that of a plain model, with a lower when %s",
  (lowerWhen) => {
    const check = (list) => {
      const policies = list.map((each, index) => {
        const name = `p${(index * 5) % 8}`;
        const object = policyOn("AuthPolicy", name, each.on[0], {}, each.on[1]);
        object.metadata.creationTimestamp = each.day && `2026-01-${each.day}T00:00:00Z`;
        const parts = new Map([...each.ids, ...(each.hasWhen ? ["when"] : [])].map((id) => [id, name]));
        return { ...each, name, object, parts, ...placePolicy(object, topology) };
      });
      const index = new PolicyIndex(policies);
      for (const path of paths) {
        const effective = mergePolicies(index.along(path), lowerWhen);
        expect(flatten(effective)).toEqual(model(listByModel(policies, path), lowerWhen));
        // An AuthConfig is named for its contributors, so they alone must fix its parts.
        expect(mergePolicies(effective.contributors, lowerWhen).holders).toEqual(effective.holders);
      }
    };
    expect(paths).toHaveLength(5);
    fc.assert(fc.property(fc.array(drawn, { maxLength: 8, size: "max" }), check), { seed: 1, numRuns: 2000 });
  },
);
