import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { trafficTarget } from "../../functions/traffic-target/index.ts";
import { UNJUDGED_CODES } from "../../shared/analysis/diff/change.ts";
import { compare, explain, loadObjects, mayWiden } from "../../shared/analysis/index.ts";
import { deployment, grant, object } from "../explain/support.ts";
import { ROOT } from "../support/cli.ts";

const load = async (...objects) => (await loadObjects([trafficTarget], objects.flat(), { env: {} })).model;
const granting = (...methods) => load(deployment("api"), grant("api", "api", ["web"], [{ methods }]));
const call = { from: "shop/web", to: "shop/api", port: 8080, method: "DELETE", path: "/" };

test("objects are loaded, explained and compared", async () => {
  const [before, after] = [await granting("GET"), await granting("GET", "DELETE")];
  expect([before, after].map((model) => explain(model, call).verdict)).toEqual(["deny", "allow"]);
  expect(explain(after, call).steps).toContainEqual(
    expect.objectContaining({ object: "TrafficTarget shop/api", file: "objects", line: 2 }),
  );
  expect([mayWiden(compare(before, after)), mayWiden(compare(after, before))]).toEqual([true, false]);
});

test("a query or an object that is not valid is refused with its cause", async () => {
  expect(() => explain(undefined, { ...call, port: 0 })).toThrow("port: expected a port from 1 to 65535");
  const { diagnostics } = await loadObjects([], [{ apiVersion: "v1", kind: "Pod", metadata: {} }], { env: {} });
  expect(diagnostics).toMatchObject([{ severity: "error", message: expect.stringContaining("name") }]);
});

test("a line that cannot be judged has its check's code", async () => {
  const { access } = compare(await load(), await load(object("networking.istio.io/v1", "Sidecar", "default", {})));
  expect(access).toMatchObject([{ direction: "unjudged", code: "not-modelled", affects: ["Sidecar shop/default"] }]);
});

test("the manual lists every code, and no other", () => {
  const page = readFileSync(join(ROOT, "docs/explain.md"), "utf8");
  const section = page.slice(page.indexOf("### What cannot be judged"), page.indexOf("These everyday changes pass"));
  const listed = [...section.matchAll(/^\| `([a-z-]+)` \|/gm)].map(([, code]) => code);
  expect(listed.sort()).toEqual(Object.keys(UNJUDGED_CODES).sort());
});
