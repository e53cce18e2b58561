import { expect, test } from "bun:test";
import { deployment, from, object, policy, selecting, to } from "../explain/support.ts";
import { changes, running } from "./support.ts";

const callers = (...names) => from({ principals: names.map((name) => `cluster.local/ns/shop/sa/${name}`) });
const app = (name, rules = [callers("web")], image = "ledger") => [
  running(deployment(name), { image }),
  policy(name, { ...selecting(name), rules }),
];

test("a workload that is deleted or renamed with its policy opens nothing", async () => {
  expect(await changes(app("ledger"), [])).toEqual([]);
  expect(await changes(app("ledger"), app("books"))).toEqual([]);
  expect(await changes(app("ledger"), app("books", undefined, "other"))).toEqual([]);
});

test("a renamed workload is held to its earlier self", async () => {
  expect(await changes(app("ledger"), app("books", [callers("web", "till")]))).toEqual([
    "+ shop/till may now reach shop/books (books)",
  ]);
  expect(await changes(app("ledger"), app("books").slice(0, 1))).toEqual([
    expect.stringContaining("is now open to everyone"),
  ]);
});

test("a rename that escapes a DENY rule on the old account fails", async () => {
  const barred = policy("barred", { ...selecting("db"), action: "DENY", rules: [callers("ledger")] });
  expect(await changes([app("ledger"), barred], [app("books"), barred])).toEqual([
    expect.stringMatching(/^\? .*now runs as shop\/books/),
  ]);
});

test("a workload that becomes a Rollout is not taken to be gone", async () => {
  const rollout = object("argoproj.io/v1alpha1", "Rollout", "ledger", deployment("ledger").spec);
  expect((await changes(app("ledger"), [rollout])).filter((line) => line[0] !== "-")).not.toEqual([]);
});

test("nobody loses access to a new workload, and one that escapes its account's policies is an opening", async () => {
  const open = [deployment("api"), policy("new", { ...selecting("new"), rules: [callers("web")] })];
  expect(await changes(open, [open, deployment("new", "api")])).toEqual([]);
  expect(await changes(app("api"), [app("api"), deployment("new", "api")])).toEqual([
    expect.stringMatching(/^\+ shop\/api \(new\) is now open/),
  ]);
});

test("an edit that only closes passes although the verdict stays unknown, and its reverse does not", async () => {
  const onAddresses = (...values) => [
    deployment("api"),
    policy("p", {
      action: "DENY",
      rules: values.map((value) => ({ ...to({ ports: ["80"] }), when: [{ key: "destination.ip", values: [value] }] })),
    }),
  ];
  const marks = async (earlier, later) => (await changes(earlier, later)).map(([mark]) => mark);
  const [one, two] = [onAddresses("10.0.0.1"), onAddresses("10.0.0.1", "10.0.0.2")];
  expect([await marks(one, two), await marks(two, one)]).toEqual([["-"], ["?"]]);
});

test("a workload that leaves its namespace leaves its policies there", async () => {
  const [api, own] = app("api");
  expect(await changes([api, own], [{ ...api, metadata: { name: "api", namespace: "lab" } }, own])).toEqual([
    "+ lab/api (api) is now open to everyone: no ALLOW policy protects it any longer",
    expect.stringMatching(/^\? .*now runs as lab\/api/),
  ]);
});
