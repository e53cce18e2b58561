/** Input past a limit is refused by a process that could not survive taking it in. */
import { describe, expect, test } from "bun:test";
import { truncateSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { MAX_EVENT_BYTES } from "../../shared/app/event-routes.ts";
import { ConfigMap } from "../../shared/cluster/core-kinds.ts";
import { LARGEST_BODIES_AT_ONCE, MAX_REQUESTS_AT_ONCE } from "../../shared/events/intake.ts";
import { pingEvent, toHttp, webhookBuilder } from "../../shared/index.ts";
import { configMap, post, reviewOf, serve } from "../admission/support.ts";
import { CLI_TIMEOUT_MS, eventually, folderWith, meshwright, servers } from "../support/cli.ts";
import { idle } from "../support/clock.ts";

const capped = { runtime: "node", env: { NODE_OPTIONS: "--max-old-space-size=128", MESHWRIGHT_CLUSTER: "memory" } };
const start = servers();

const withRegex = (pathRegex) =>
  [
    { apiVersion: "specs.smi-spec.io/v1alpha4", kind: "HTTPRouteGroup", spec: { matches: [{ name: "m", pathRegex }] } },
    {
      apiVersion: "access.smi-spec.io/v1alpha3",
      kind: "TrafficTarget",
      spec: {
        destination: { kind: "ServiceAccount", name: "api" },
        sources: [{ kind: "ServiceAccount", name: "web" }],
        rules: [{ kind: "HTTPRouteGroup", name: "a" }],
      },
    },
  ]
    .map((object) => JSON.stringify({ ...object, metadata: { name: "a" } }))
    .join("\n---\n");

const aliases = Array.from({ length: 12 }, (_, at) => `a${at + 1}: &a${at + 1} [${Array(10).fill(`*a${at}`)}]`);

describe("with 128 MiB of heap", () => {
  test.each([
    ["aliases that expand to 10^12 values", ["a0: &a0 x", ...aliases].join("\n"), 2, "aliases expand"],
    [
      "a list of three million numbers",
      `{ kind: A, metadata: {}, a: [${"1,".repeat(3_000_000)}] }`,
      2,
      "larger than 3 MiB",
    ],
    [
      "aliases of a long text",
      `a: &a ${"x".repeat(50_000)}\nb: [${"*a,".repeat(16_000)}]`,
      2,
      "a.yaml:2: aliases expand",
    ],
    ["a million levels of nesting", "[".repeat(1_000_000), 2, "nested"],
    ["a regex with 2^500 alternatives", withRegex(`/${"(a|b)".repeat(500)}`), 0, "more than 256 alternatives"],
    ["a regex of 1 MB", withRegex("/a".repeat(500_000)), 0, "longer than 4096"],
  ])(
    "render refuses %s",
    async (_, text, code, problem) => {
      const result = await meshwright(["render", "-f", "a.yaml"], { ...capped, cwd: folderWith({ "a.yaml": text }) });
      expect(result).toMatchObject({ code, stderr: expect.stringContaining(problem) });
    },
    CLI_TIMEOUT_MS,
  );

  test(
    "render refuses a file of 4 GiB",
    async () => {
      const cwd = folderWith({ "a.yaml": "" });
      truncateSync(join(cwd, "a.yaml"), 2 ** 32);
      const result = await meshwright(["render", "-f", "a.yaml"], { ...capped, cwd });
      expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining("64 MiB") });
    },
    CLI_TIMEOUT_MS,
  );

  test(
    "serve refuses a body of 4 GiB unread, and more large ones than it can hold, and then recovers",
    async () => {
      const { url } = await start(["serve", "route"], capped);
      const announce = (bytes) => {
        const socket = connect(Number(new URL(url).port), "127.0.0.1").on("error", () => {});
        const headers = Object.entries({ ...toHttp(pingEvent()).headers, host: "localhost", "content-length": bytes });
        socket.write(`POST / HTTP/1.1\r\n${headers.map(([name, value]) => `${name}: ${value}\r\n`).join("")}\r\n`);
        return {
          socket,
          status: new Promise((resolve) => socket.once("data", (head) => resolve(`${head}`.split(" ")[1]))),
        };
      };
      expect(await announce(2 ** 32).status).toBe("413");

      const large = Array.from({ length: LARGEST_BODIES_AT_ONCE + 1 }, () => announce(MAX_EVENT_BYTES));
      expect(await Promise.race(large.map(({ status }) => status))).toBe("503");
      for (const { socket } of large) socket.destroy();
      await eventually(async () => {
        const request = { ...toHttp({ ...pingEvent(), data: "x".repeat(MAX_EVENT_BYTES - 2) }) };
        expect((await fetch(url, request)).status).toBe(204);
      });
    },
    CLI_TIMEOUT_MS,
  );
});

test(
  "an idle connection is kept for the time that the manual states",
  async () => {
    const { url } = await start(["serve", "route"], capped);
    expect((await fetch(`${url}/healthz`)).headers.get("keep-alive")).toBe("timeout=120");
  },
  CLI_TIMEOUT_MS,
);

test("reviews past the limit at once get 503, and the server recovers", async () => {
  const gate = Promise.withResolvers();
  const { app } = serve(
    webhookBuilder()
      .validate(ConfigMap, () => gate.promise)
      .build(),
  );
  const review = async () => (await post(app, "/hook/validate", reviewOf(configMap()))).status;
  const waiting = Array.from({ length: MAX_REQUESTS_AT_ONCE }, review);
  await idle();
  expect(await review()).toBe(503);
  gate.resolve();
  expect(new Set([...(await Promise.all(waiting)), await review()])).toEqual(new Set([200]));
});

test("memory stays flat over 100,000 events for ever-new scopes", async () => {
  const child = Bun.spawn([process.execPath, join(import.meta.dir, "new-scopes.ts")]);
  const [after20k, after100k] = await new Response(child.stdout).json();
  // One remembered scope takes some hundreds of bytes, so 80,000 more would be tens of MiB.
  expect(after100k - after20k).toBeLessThan(4 * 2 ** 20);
}, 300_000);
