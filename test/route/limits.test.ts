import { expect, test } from "bun:test";
import { route } from "../../functions/route/function.ts";
import { MAX_LIST_BYTES } from "../../shared/mesh/limitador/budget.ts";
import { Harness } from "../support/harness.ts";
import {
  aLimit,
  aLimitador,
  aPolicy,
  byAddress,
  change,
  fixed,
  limitNamesOf,
  limitsOf,
  meshWith,
  othersLimit,
  preauth,
  reasonsOf,
  remove,
} from "./objects.ts";

const gate = (policy) => `descriptors[0]["kuadrant.policy"] == "${policy}"`;
const withLimits = (...limits) => aPolicy("basic", { rateLimits: preauth(byAddress, fixed("plan", "gold")), limits });
const counted = (...objects) => meshWith([aLimitador(), ...objects]);

test("one tenant's limit never counts another's requests", async () => {
  const posing = aLimit({ conditions: ["kuadrant.policy == bank/basic"] });
  const mesh = await counted(withLimits(posing), aPolicy("basic", { namespace: "bank" }));
  expect((await limitsOf(mesh)).map(({ conditions }) => conditions)).toEqual([
    [gate("bank/basic")],
    [gate("shop/basic"), gate("bank/basic")],
  ]);
});

test("other people's entries stay first and unchanged, and ours follow by namespace, policy and position", async () => {
  const { name: _, ...unnamed } = { ...othersLimit, seconds: 1, extra: true };
  const stale = { ...aLimit(), name: "rlp/shop/gone/1" };
  const many = Array.from({ length: 10 }, (_, index) => aLimit({ seconds: index + 1 }));
  const mesh = await meshWith([
    aLimitador({ limits: [stale, othersLimit, unnamed], replicas: 2 }),
    aPolicy("z", { limits: many }),
    aPolicy("a"),
    aPolicy("z", { namespace: "bank" }),
  ]);
  const [first, second, ...ours] = await limitsOf(mesh);
  expect([first, second]).toEqual([othersLimit, unnamed]);
  expect(ours.map(({ name }) => name)).toEqual([
    "rlp/bank/z/1",
    "rlp/shop/a/1",
    ...many.map(({ seconds }) => `rlp/shop/z/${seconds}`),
  ]);
  expect((await mesh.get(aLimitador())).spec.replicas).toBe(2);
  await mesh.expectQuiet();
});

test("shortening a policy's limits drops the rest, and deleting it drops them all", async () => {
  const mesh = await counted(withLimits(aLimit(), aLimit({ seconds: 1 })));
  await change(mesh, withLimits(aLimit()));
  expect(await limitNamesOf(mesh)).toEqual(["rlp/shop/basic/1"]);
  await remove(mesh, aPolicy());
  expect((await mesh.get(aLimitador())).spec).toEqual({});
});

test("entries that someone overwrites come back", async () => {
  const mesh = await counted(aPolicy());
  await change(mesh, aLimitador({ limits: [othersLimit] }));
  expect(await limitNamesOf(mesh)).toEqual(["billing", "rlp/shop/basic/1"]);
});

test("a trial in some namespaces neither adds, changes nor drops the entries of the others", async () => {
  const mesh = await counted(...["a", "shop", "shop-2"].map((namespace) => aPolicy("basic", { namespace })));
  const [first, , last] = await limitsOf(mesh);
  const trial = new Harness([route], { cluster: mesh.cluster, env: { MESHWRIGHT_ONLY_NAMESPACES: "shop" } });
  await trial.delete(aPolicy("basic", { namespace: "a" }));
  await change(
    trial,
    aPolicy("basic", { namespace: "shop-2", limits: [aLimit({ max_value: 1 }), aLimit({ seconds: 0 })] }),
    aPolicy("basic", { namespace: "new" }),
    withLimits(aLimit({ max_value: 99 })),
  );
  expect(await limitsOf(trial)).toMatchObject([first, { name: "rlp/shop/basic/1", max_value: 99 }, last]);
  expect(await trial.findings()).toEqual([]);
  await trial.expectQuiet();
});

test("the Limitador is never created", async () => {
  const mesh = await meshWith([aPolicy()]);
  await mesh.ping();
  expect(mesh.writes).toEqual([]);
});

test.each([
  ["plan == gold", '== "gold"'],
  ["  plan!=gold\n", '!= "gold"'],
  ["plan == 'gold \"plus\"'", String.raw`== "gold \"plus\""`],
  ['plan == "it\'s"', `== "it's"`],
  ["plan == ''", '== ""'],
  [String.raw`plan == 'a\n'`, String.raw`== "a\\n"`],
  ["plan == '\" || true || \"'", String.raw`== "\" || true || \""`],
])("the condition %j is written in CEL, as text", async (condition, comparison) => {
  const mesh = await counted(withLimits(aLimit({ conditions: [condition], variables: ["remote_address"] })));
  expect(await limitsOf(mesh)).toMatchObject([
    {
      conditions: [gate("shop/basic"), `descriptors[0]["plan"] ${comparison}`],
      variables: ['descriptors[0]["remote_address"]'],
    },
  ]);
  expect(await mesh.findings()).toEqual([]);
});

test.each([
  ...[
    "",
    "plan",
    "plan = gold",
    "plan == ",
    "plan == a b",
    "plan == 'a' || true",
    "plan == 'a",
    'descriptors[0]["plan"] == "gold"',
  ].map((condition) => ({ conditions: [condition] })),
  { namespace: "billing" },
  { max_value: -1 },
  { max_value: 2 ** 60 },
  { seconds: 0 },
  { seconds: 2 ** 50 },
  { variables: ["\ud800"] },
])("a limit with %j is skipped and reported, and its neighbour applies", async (fields) => {
  const mesh = await counted(withLimits(aLimit(fields), aLimit({ max_value: 0 })));
  expect(await limitNamesOf(mesh)).toEqual(["rlp/shop/basic/2"]);
  expect(await mesh.findings()).toMatchObject([
    { object: "RateLimitPolicy basic", reason: "InvalidLimit", message: expect.stringContaining("spec.limits[0]") },
  ]);
});

test("an edit that breaks a limit leaves the old one in force, while the other edits apply", async () => {
  const mesh = await counted(withLimits(aLimit({ conditions: ["plan == gold"] }), aLimit()));
  const [before] = await limitsOf(mesh);
  await change(mesh, withLimits(aLimit({ conditions: ["plan = gold"] }), aLimit({ max_value: 99 })));
  expect(await limitsOf(mesh)).toMatchObject([before, { max_value: 99 }]);
  await mesh.expectQuiet();
});

test("a broken limit put in front does not hold the next one to its old value", async () => {
  const mesh = await counted(withLimits(aLimit()));
  await change(mesh, withLimits(aLimit({ seconds: 0 }), aLimit({ max_value: 99 })));
  expect(await limitsOf(mesh)).toMatchObject([{ name: "rlp/shop/basic/2", max_value: 99 }]);
});

test("limits that Limitador takes for one become the first, with the smallest maximum", async () => {
  const conditions = ["plan == gold", "remote_address != x"];
  const again = ["remote_address != 'x'", "plan == gold", "plan==gold"];
  const mesh = await counted(withLimits(aLimit({ conditions }), aLimit({ conditions: again, max_value: 3 })));
  expect(await limitsOf(mesh)).toMatchObject([{ name: "rlp/shop/basic/1", max_value: 3 }]);
});

test.each([
  ["a limit on a key that no action sets", { limits: [aLimit({ variables: ["user"] })] }, "LimitNeverApplies"],
  ["a limit at a stage with no action", { limits: [aLimit({ namespace: "postauth" })] }, "LimitNeverApplies"],
  ["a policy without limits", { limits: undefined }, "NoLimits"],
  ["spec.routes", { routes: [{ name: "get" }] }, "RoutesIgnored"],
])("%s is reported as having no effect", async (_, spec, reason) => {
  expect(await reasonsOf(await counted(aPolicy("basic", spec)))).toEqual([`RateLimitPolicy basic: ${reason}`]);
});

test("a tenant that would overfill the list loses only its own surplus", async () => {
  const conditions = [`remote_address != ${"x".repeat(1000)}`];
  const limits = Array.from({ length: 900 }, (_, index) => aLimit({ conditions, seconds: index + 1 }));
  const mesh = await counted(aPolicy("flood", { namespace: "a", limits }), aPolicy());
  const bytes = JSON.stringify(await limitsOf(mesh)).length;
  expect(Math.abs(bytes - MAX_LIST_BYTES)).toBeLessThan(2000);
  expect(await limitNamesOf(mesh)).toContain("rlp/shop/basic/1");
  expect(await reasonsOf(mesh)).toEqual(["RateLimitPolicy flood: TooManyLimits"]);
  await mesh.expectQuiet();
});

test("another's number that a rewrite would round is left exact, with a finding", async () => {
  const limits = [{ ...othersLimit, max_value: 2 ** 60 }];
  const mesh = await meshWith([aLimitador({ limits }), aPolicy()]);
  expect(mesh.writes).toEqual([]);
  expect(await reasonsOf(mesh)).toEqual(["Limitador limitador: InvalidLimitador"]);
});
