/** What a sweep reads. */
import { expect, test } from "bun:test";
import { ConfigMap, ensure, typeMeta } from "../../shared/index.ts";
import { MAX_KEPT_LENGTH } from "../../shared/reconcile/sweep-lists.ts";
import { failing, Gadget, gadget, gadgetFor, Widget, widget, widgetMesh, writesOf } from "./widgets.ts";

const teams = Array.from({ length: 10 }, (_, index) => `team-${index}`);
const configMap = (namespace, name, data = {}, labels = {}) => ({
  ...typeMeta(ConfigMap),
  metadata: { namespace, name, labels },
  data,
});
const listsOf = (mesh, wanted) =>
  mesh.calls.filter(({ verb, kind }) => verb === "list" && kind === wanted).map(({ namespace }) => namespace ?? "all");

/** Each team has a Widget whose Gadget counts the team's chosen ConfigMaps. It is settled, with nothing recorded. */
async function settledTeams({ namespaces = teams, watch = {}, others = [] } = {}) {
  const mesh = widgetMesh({
    watches: [
      { kind: Widget, seeds: true },
      { kind: ConfigMap, ...watch },
    ],
    observe: (reader, { scope }) =>
      Promise.all([reader.list(Widget, scope), reader.list(ConfigMap, { ...scope, labelSelector: "chosen" })]),
    plan: ([found, maps]) => ({
      writes: found.map((each) => ensure(gadgetFor({ ...each, spec: { maps: maps.length } }))),
    }),
  });
  mesh.cluster.load(namespaces.flatMap((team) => [widget("a", {}, team), gadget("a", { maps: 0 }, team)]));
  mesh.cluster.load(others);
  return mesh;
}

test("a settled cluster is listed once for each kind", async () => {
  const mesh = await settledTeams({ others: [configMap("team-1", "not-chosen")] });
  await mesh.expectQuiet();
  expect([Widget, Gadget, ConfigMap].map((kind) => listsOf(mesh, kind))).toEqual([["all"], ["all"], ["all"]]);
});

test("only a scope with something to write is read again, and it is written from that read", async () => {
  const mesh = await settledTeams({ others: [configMap("team-3", "first", {}, { chosen: "" })] });
  mesh.interceptor = async ({ kind, namespace }, proceed) => {
    if (kind === Gadget && namespace) mesh.cluster.load([configMap("team-3", "second", {}, { chosen: "" })]);
    return proceed();
  };
  await mesh.ping();
  expect(listsOf(mesh, Widget)).toEqual(["all", "team-3", "team-3"]);
  expect(mesh.writes.map(({ args }) => args[0].spec)).toEqual([{ maps: 2 }]);
});

test("a few namespaces are listed one by one", async () => {
  const mesh = await settledTeams({ namespaces: teams.slice(0, 2) });
  await mesh.ping();
  expect(listsOf(mesh, ConfigMap)).toEqual(["team-0", "team-1"]);
});

test("a list that holds mostly other namespaces' objects is given up after a page", async () => {
  const mesh = await settledTeams({
    others: Array.from({ length: 5000 }, (_, index) => configMap("other", `m${index}`)),
  });
  await mesh.expectQuiet();
  expect(listsOf(mesh, ConfigMap).sort()).toEqual(["all", ...teams]);
});

test.each([
  ["is not kept", {}, ["all", ...teams]],
  ["is kept if its objects are trimmed", { trim: ({ data: _, ...rest }) => rest }, ["all"]],
])("a list that is too large for memory %s", async (_, watch, lists) => {
  const data = { text: "x".repeat(MAX_KEPT_LENGTH / teams.length) };
  const mesh = await settledTeams({ watch, others: teams.map((team) => configMap(team, "large", data)) });
  await mesh.expectQuiet();
  expect(listsOf(mesh, ConfigMap).sort()).toEqual(lists);
});

test("a list for the cluster that fails is not taken for an empty one", async () => {
  const mesh = await settledTeams({ others: [configMap("team-3", "first", {}, { chosen: "" })] });
  failing(mesh, 403, ({ kind, namespace }) => kind === ConfigMap && !namespace);
  await mesh.ping();
  expect(writesOf(mesh)).toEqual(["update Gadget a"]);
});

test("the findings of settled scopes are recorded with one list of Events", async () => {
  const mesh = widgetMesh();
  mesh.cluster.load(teams.flatMap((team) => [widget("a", { size: -1 }, team), gadget("a", { size: -1 }, team)]));
  await mesh.ping();
  expect(await mesh.findings()).toHaveLength(teams.length);
  expect(mesh.calls.filter(({ verb, kind }) => verb === "list" && kind.kind === "Event")).toHaveLength(1);
});
