/** `explain` against the real istiod, Envoy and ztunnel, on generated configurations. ../traffic.test.ts starts this file. */
import { afterAll, afterEach, beforeAll, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { parseUrl } from "../../../shared/analysis/query.ts";
import { Random } from "../../simulation/random.ts";
import { SEED } from "../generate.ts";
import { ADDRESS } from "../rig/network.ts";
import { pathOf } from "../rig/program.ts";
import { send } from "../rig/wire.ts";
import { Mesh } from "./mesh.ts";
import { isContradicted, judge, predictWaypoints, record } from "./recording.ts";
import { sendThroughTunnel } from "./tunnel.ts";
import * as worlds from "./worlds.ts";

const mesh = new Mesh();
beforeAll(() => mesh.start());
afterAll(() => mesh.stop());

let standing = [];
afterEach(async () => {
  await mesh.stopProxies();
  const removable = standing.filter(({ kind }) => kind !== "Namespace" && kind !== "ConfigMap");
  await mesh.user.delete(...removable);
  standing = [];
});

/** Writes each object whole, so that none keeps a field or a label of the last configuration. */
async function replace(objects) {
  const stored = [];
  for (const object of JSON.parse(JSON.stringify(objects))) {
    const old = await mesh.user.get(object).catch(() => undefined);
    const unset = (was, is = {}) => ({
      ...Object.fromEntries(Object.keys(was ?? {}).map((key) => [key, null])),
      ...is,
    });
    if (old)
      await mesh.user.patch(object, { metadata: { labels: unset(old.metadata.labels, object.metadata.labels) } });
    // istiod writes the status of a Service that has a waypoint, which can get in the way once.
    const write = () => mesh.user.apply(object);
    stored.push(...(old && object.kind === "Pod" ? [old] : await write().catch(write)));
  }
  standing = objects;
  return stored;
}

async function play(name: string, { count, requests, drawWorld, drawQuery, startProxies, isReached }): Promise<void> {
  const scenarios = [];
  const contradictions = [];
  for (let index = 0; index < count; index++) {
    const random = new Random(SEED * 1000 + index);
    const world = JSON.parse(JSON.stringify(drawWorld(random)));
    const passing = await mesh.keepValid(world.passing);
    const stored = await replace(world.lasting);
    // Among objects of one second, the age that Istio goes by is their name.
    const written = await mesh.user.apply(...passing);
    const aged = passing.map((each, at) => ({
      ...each,
      metadata: { ...each.metadata, creationTimestamp: written[at].metadata.creationTimestamp },
    }));
    if (index === 0) await startProxies(world.lasting);
    const queries = Array.from({ length: requests }, () => drawQuery(random, world));
    const objects = [...world.lasting.filter(({ kind }) => kind !== "EndpointSlice"), ...aged];

    const callAll = async () => {
      await mesh.synced();
      const scenario = { objects, allow: [], deny: [] };
      for (const query of queries) scenario[(await isReached(query, stored)) ? "allow" : "deny"].push(query);
      return scenario;
    };
    // The marks do not cover clusters and endpoints, so a configuration that disagrees is given time and asked again.
    const first = await callAll();
    const scenario = judge(first).some(isContradicted) ? await Bun.sleep(1000).then(callAll) : first;
    scenarios.push(scenario);
    const wrong = judge(scenario).filter(isContradicted);
    if (wrong.length > 0) contradictions.push(JSON.stringify({ index, count: wrong.length, first: wrong[0], objects }));
    await mesh.user.delete(...passing);
  }
  record(name, scenarios);
  expect(contradictions).toEqual([]);
}

const toHttp = ({ method, path, headers: { host, ...headers } }) => ({ method, path, host, headers });

test("through an Istio Gateway and at a sidecar", () =>
  play("envoy", {
    count: 60,
    requests: 20,
    drawWorld: worlds.drawSidecarWorld,
    drawQuery: worlds.drawSidecarQuery,
    startProxies: () =>
      Promise.all([mesh.startEnvoy("sidecar", worlds.SIDECAR_POD), mesh.startEnvoy("router", worlds.GATEWAY_POD)]),
    async isReached(query) {
      const { url, method, headers, sourceIp, from } = query;
      if (url) {
        const { authority, port, path } = parseUrl(url);
        const http = { method, path, host: authority, headers };
        return (await send({ address: ADDRESS.gateway, port: worlds.GATEWAY_PORTS[port], sourceIp, http })).reached;
      }
      const credentials = from === "outside" ? undefined : await mesh.credentialsOf(from);
      const call = { address: ADDRESS.sidecar, port: query.port, sourceIp, http: toHttp(query) };
      // A refused connection gets no HTTP answer.
      return send({ ...call, credentials }).then(
        ({ reached }) => reached,
        () => false,
      );
    },
  }));

async function untilWaypointsReady(objects): Promise<void> {
  for (const gateway of objects.filter(({ kind }) => kind === "Gateway")) {
    await mesh.istiod.until(
      "give the waypoint an address",
      async () => (await mesh.user.get(gateway)).status.addresses.length,
    );
  }
}

const withZtunnel = test.skipIf(!existsSync(pathOf("ztunnel")));

withZtunnel("at ztunnel", () =>
  play("ztunnel", {
    count: 40,
    requests: 12,
    drawWorld: worlds.drawZtunnelWorld,
    drawQuery: worlds.drawZtunnelQuery,
    startProxies: () => mesh.startZtunnel(worlds.AMBIENT_POD),
    async isReached(query) {
      const { from, port, sourceIp } = query;
      const call = { address: worlds.AMBIENT_ADDRESS, sourceIp, http: toHttp(query) };
      if (from === "outside")
        return send({ ...call, port }).then(
          ({ reached }) => reached,
          () => false,
        );
      return sendThroughTunnel({
        ...call,
        target: `${call.address}:${port}`,
        credentials: await mesh.credentialsOf(from),
      });
    },
  }),
);

withZtunnel("on the waypoint that istiod tells ztunnel to use", async () => {
  const scenarios = [];
  for (let index = 0; index < 25; index++) {
    const objects = JSON.parse(JSON.stringify(worlds.drawBindingWorld(new Random(SEED * 1000 + index))));
    await replace(objects);
    if (index === 0) await mesh.startZtunnel(worlds.AMBIENT_POD);
    await untilWaypointsReady(objects);
    await mesh.synced();
    const { services, workloads } = await mesh.askZtunnel();
    const readWaypoint = (told) => Object.values(told).find(({ name }) => name === "api").waypoint?.destination ?? null;
    scenarios.push({ objects, service: readWaypoint(services), pod: readWaypoint(workloads) });
  }
  record("waypoint-bindings", scenarios);
  for (const { objects, ...told } of scenarios)
    expect(predictWaypoints(objects), JSON.stringify(objects)).toEqual(told);
});

test("at a waypoint", () =>
  play("waypoint", {
    count: 30,
    requests: 12,
    drawWorld: worlds.drawWaypointWorld,
    drawQuery: worlds.drawWaypointQuery,
    async startProxies(objects) {
      await untilWaypointsReady(objects);
      await mesh.startEnvoy("waypoint", worlds.WAYPOINT_POD);
    },
    async isReached(query, stored) {
      const { clusterIP } = stored.find(({ kind, metadata }) => kind === "Service" && metadata.name === "api").spec;
      const credentials = await mesh.credentialsOf(query.from);
      return sendThroughTunnel({
        address: ADDRESS.gateway,
        target: `${clusterIP}:${query.port}`,
        sourceIp: query.sourceIp,
        credentials,
        http: toHttp(query),
      });
    },
  }));
