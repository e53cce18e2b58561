/**
 * The resident memory of each of an install's containers, from the bundle and against a real API server. Linux only.
 * `bun test ./test/bench/memory.ts`, with MESHWRIGHT_TEST_ADAPTER set to measure Knative's adapter too.
 */
import { afterAll, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { selectFunctions } from "../../cli/functions.ts";
import { pingEvent } from "../../shared/events/knative.ts";
import { toHttp } from "../../shared/events/write.ts";
import { ask, reviewOf } from "../admission/support.ts";
import { gateway, gatewayClass, policy, route } from "../auth-policy/objects.ts";
import { asList, build, containerOf, podEnv, workload } from "../deploy/support.ts";
import { annotate, cop, pod } from "../override-policy/support.ts";
import { aLimitador, aPolicy, aRoute, aService } from "../route/objects.ts";
import { Child, commandLine, eventually } from "../support/cli.ts";
import { Harness } from "../support/harness.ts";
import { liveSuite } from "../support/live.ts";
import { Shop } from "../traffic-target/shop.ts";

const POLICIES = 200;
const REVIEWS = 2000;

/** With its children's. */
function residentMiB(pid: number | string): number {
  const [, kib] = /VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"));
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g) ?? [];
  return children.reduce((sum, child) => sum + residentMiB(child), Math.round(kib / 1024));
}

const crds = [
  "knative",
  "istio",
  "smi",
  "gateway-api",
  "authorino",
  "kuadrant",
  "openshift",
  "kuadrant-apim",
  "limitador",
  "kinitiras",
];

liveSuite("memory", { crds, only: "project" }, (live) => {
  const started: Child[] = [];
  afterAll(() => Promise.all(started.map((child) => child.stop("SIGKILL"))));

  /** The shell says its id, and the program then takes it. */
  async function start(command: string[], env) {
    const child = new Child(["sh", "-c", 'echo "pid $$" >&2; exec "$@"', "sh", ...command], { env });
    started.push(child);
    const [, pid] = await child.says(/pid (\d+)/);
    return Object.assign(child, { resident: () => residentMiB(pid) });
  }

  test("of each container", async () => {
    const installed = await build("");
    await live.kubectl(["apply", "-f", "-"], asList(installed));
    const [, bundle] = commandLine("node");
    async function serve(name: string) {
      const object = workload(installed, name);
      const args = [...containerOf(object).args.slice(0, 2), "--host=127.0.0.1", "--port=0"];
      const env = { ...(await podEnv(live, object)), BUN_RUNTIME_TRANSPILER_CACHE_PATH: "0" };
      const server = await start([process.execPath, bundle, ...args], env);
      const [, url] = await server.says(/"url":"([^"]+)"/);
      return Object.assign(server, { url, request: (path: string, init) => fetch(url + path, init) });
    }

    const user = new Shop({ cluster: live.cluster });
    const author = new Harness(await selectFunctions([]), { cluster: live.cluster });
    const names = Array.from({ length: POLICIES }, (_, index) => `app-${index}`);
    const inputs = {
      "traffic-target": [user.group(), ...names.flatMap((name) => [user.target(name), user.pod(name)])],
      "auth-policy": [
        gatewayClass(),
        gateway(),
        ...names.flatMap((name) => {
          const target = route(name, [`${name}.example.com`]);
          return [target, policy(name, target)];
        }),
      ],
      route: [aLimitador(), aService(), aPolicy(), ...names.map((name) => aRoute(name, { policy: "basic" }))],
      "override-policy": names.map((name) =>
        cop(name, [annotate(name, "yes")], [{ apiVersion: "v1", kind: "Pod", name }]),
      ),
    };
    const rows = {};
    for (const [name, objects] of Object.entries(inputs)) {
      const server = await serve(name);
      const sweep = async () => expect((await server.request("/", toHttp(pingEvent()))).status).toBe(204);
      await sweep();
      const idle = server.resident();
      await author.apply(...objects);
      for (let round = 0; round < 3; round++) await sweep();
      rows[name] = { idle, busy: server.resident() };
      await server.stop();
    }

    for (const name of ["traffic-target", "override-policy"]) {
      const server = await serve(`${name}-webhook`);
      const review = () => ask(server, `/${name}/mutate`, reviewOf(pod({}, { name: "app-0" })));
      await review();
      const idle = server.resident();
      for (let count = 0; count < REVIEWS; count++) await review();
      rows[`${name}-webhook`] = { idle, busy: server.resident() };
      if (name !== "override-policy") continue;
      await author.apply(cop("cue", [{ cue: 'patches: [{op: "add", path: "/metadata/labels", value: cue: "yes"}]' }]));
      await eventually(async () => expect(JSON.stringify((await review()).patch)).toContain("cue"));
      for (let count = 0; count < REVIEWS / 10; count++) await review();
      rows[`${name}-webhook, with CUE`] = { busy: server.resident() };
    }

    if (process.env.MESHWRIGHT_TEST_ADAPTER) {
      const { url } = await serve("auth-policy");
      const env = {
        ...(await podEnv(live, workload(installed, "auth-policy-adapter"))),
        K_SINK: url,
        PROFILING_PORT: "0",
      };
      const adapter = await start([process.env.MESHWRIGHT_TEST_ADAPTER], env);
      await adapter.says(/resilient mode/);
      rows.adapter = { idle: adapter.resident() };
    }
    console.table(rows);
  }, 900_000);
});
