import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { CLI_TIMEOUT_MS, ROOT, render, servers } from "../support/cli.ts";
import { recorded } from "./support.ts";

const MODULE = join(ROOT, "docs/examples/webhook/team.mts");
const read = (path) => readFileSync(join(ROOT, "docs", path), "utf8");
const shop = read("examples/webhook/shop.yaml");
const start = servers();

test("the manual shows the example as it is", () => {
  expect(read("webhooks.md")).toContain(read("examples/webhook/team.mts"));
});

test(
  "rendered, it gives a Pod its namespace's team, and denies one that has none",
  async () => {
    const args = ["-f", "shop.yaml", "--module", MODULE];
    const labelled = await render({ "shop.yaml": shop }, args);
    expect(labelled).toMatchObject({ code: 0, objects: [{ kind: "Pod", metadata: { labels: { team: "checkout" } } }] });

    const denied = await render({ "shop.yaml": shop.replace("team: checkout", "") }, args);
    expect(denied).toMatchObject({ code: 1, stderr: expect.stringContaining("label the Pod or its namespace") });
  },
  CLI_TIMEOUT_MS,
);

test(
  "served, it answers a recorded review",
  async () => {
    const { url } = await start(["serve", "--module", MODULE], { env: { MESHWRIGHT_CLUSTER: "memory" } });
    const answer = await fetch(`${url}/team/validate`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: recorded("pod-create-generatename-validating"),
    });
    expect((await answer.json()).response).toMatchObject({ allowed: false, status: { code: 403 } });
  },
  CLI_TIMEOUT_MS,
);
