/** What ten times the policies cost in `render` and in a sweep. */
import { createApp } from "../../shared/app/app.ts";
import { MemoryCluster } from "../../shared/cluster/memory/memory-cluster.ts";
import { pingEvent } from "../../shared/events/knative.ts";
import { toHttp } from "../../shared/events/write.ts";
import { settle } from "../../shared/reconcile/settle.ts";
import { gateway, policy, prefix, route } from "../auth-policy/objects.ts";
import { freePorts } from "../support/api-server/daemon.ts";
import { fixedApi } from "./api-servers.ts";
import { type Bench, inRounds, valuesOf } from "./bench.ts";
import { authPolicies, gatewayRoutes, trafficTargets, type Workload } from "./bursts/workloads.ts";
import { type Figure, rounded } from "./figures.ts";
import { Program, runToEnd } from "./program.ts";

const FACTOR = 10;
const AT_MOST = 12;
const AUTH_CONFIG = "kind: AuthConfig";
const EFFORT = { rounds: 3, seconds: 25 };

/** Prepares one size, and gives the function that measures it. */
type Prepare = (count: number) => Promise<() => Promise<{ cpuMs: number; peakMiB: number }>>;

async function growth(bench: Bench, title: string, prepare: Prepare): Promise<Figure[]> {
  const { size } = bench;
  const sides = [await prepare(size * FACTOR), await prepare(size)];
  const [large, small] = await inRounds(bench, EFFORT, sides, (measure) => measure());
  const figure = (what: string, field: string, unit: string) => ({
    work: `${title.replace("N", rounded(size * FACTOR))}: ${what}`,
    unit,
    ours: valuesOf(large, field),
    versus: { name: rounded(size), values: valuesOf(small, field) },
    atMost: AT_MOST,
  });
  return [figure("CPU", "cpuMs", "ms"), figure("memory", "peakMiB", "MiB")];
}

/** A policy on each route, and the gateway's own for the one route that has none. */
const routesBy = (routeOf) => (count: number) => {
  const { gateways, routes } = gatewayRoutes(count, routeOf);
  const fallback = [route("free", ["free.example.org"]), policy("default", gateway())];
  const policies = routes.map((each) => policy(each.metadata.name, each));
  return [...gateways, ...fallback, ...routes, ...policies];
};

function renderOf({ product }: Bench, objectsOf: (count: number) => object[], line: string): Prepare {
  return async (count) => {
    const file = product.writeManifests(`render-${count}.yaml`, objectsOf(count));
    return async () => {
      const { stdout, ...cost } = await runToEnd(product.command("render", "-f", file), product.env);
      const written = `\n${stdout}`.split(`\n${line}\n`).length - 1;
      if (written !== count + 1) throw new Error(`render wrote "${line}" ${written} times, not ${count + 1}`);
      return cost;
    };
  };
}

export async function render(bench: Bench): Promise<Figure[]> {
  const targets = (count: number) => {
    const { scenery, inputs } = trafficTargets(count, 1);
    return [...scenery, ...inputs];
  };
  const routes = routesBy((name, parents) => route(name, [`${name}.example.com`], undefined, parents));
  return [
    ...(await growth(bench, "`render` of N TrafficTargets", renderOf(bench, targets, "  action: ALLOW"))),
    ...(await growth(bench, "`render` of N AuthPolicies", renderOf(bench, routes, AUTH_CONFIG))),
  ];
}

/** The layouts in which every route could be a rival of every other. They are slow, and so half the size. */
export async function renderRivals(usual: Bench): Promise<Figure[]> {
  const bench = { ...usual, size: usual.size / 2 };
  const wildcards = routesBy((name, parents) => route(name, [`*.${name}.example.com`], undefined, parents));
  const oneHost = routesBy((name, parents) => route(name, ["example.com"], [prefix(`/${name}`)], parents));
  return [
    ...(await growth(bench, "`render` of N AuthPolicies, a wildcard each", renderOf(bench, wildcards, AUTH_CONFIG))),
    ...(await growth(bench, "`render` of N AuthPolicies on one hostname", renderOf(bench, oneHost, AUTH_CONFIG))),
  ];
}

/** A new process sweeps a cluster in which everything is as it should be. Its start is not counted. */
function sweepOf({ product }: Bench, held: AsyncDisposableStack, workloadOf: (count: number) => Workload): Prepare {
  return async (count) => {
    const { name, factory, scenery, inputs } = workloadOf(count);
    const cluster = new MemoryCluster();
    cluster.load([...scenery, ...inputs]);
    const { functions, runtime } = createApp([factory], { cluster, env: { MESHWRIGHT_LOG_LEVEL: "error" } });
    await settle(functions, runtime);
    const api = held.use(fixedApi(product, cluster.objects()));

    return async () => {
      const [port] = await freePorts(1);
      const url = `http://127.0.0.1:${port}`;
      await using server = new Program(product.serve(name, port), product.pod(api));
      await server.until(() => fetch(`${url}/healthz`).catch(() => false), 20);
      const before = server.cpuMs();
      const { status } = await fetch(url, toHttp(pingEvent()));
      const cost = { cpuMs: server.cpuMs() - before, peakMiB: server.peakMiB() };

      const metrics = await (await fetch(`${url}/metrics`)).text();
      const isComplete = /^meshwright_last_sweep_timestamp_seconds\S+ [1-9]/m.test(metrics);
      if (status !== 204 || !isComplete) throw new Error(`the sweep got ${status}, or did not complete`);
      const write = api.refused.find((request) => !request.includes("/leases"));
      if (write) throw new Error(`a sweep of a settled cluster sent ${write}`);
      return cost;
    };
  };
}

export async function sweep(bench: Bench): Promise<Figure[]> {
  await using held = new AsyncDisposableStack();
  const targets = (count: number) => trafficTargets(count, 1);
  return [
    ...(await growth(bench, "A sweep of N TrafficTargets", sweepOf(bench, held, targets))),
    ...(await growth(bench, "A sweep of N AuthPolicies", sweepOf(bench, held, authPolicies))),
  ];
}
