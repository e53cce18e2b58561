/** The evaluator against the real Envoy, on generated policies and on those that the functions write. */
import { afterAll, expect, test } from "bun:test";
import { generateKeyPairSync, sign } from "node:crypto";
import fc from "fast-check";
import { AuthorizationPolicy } from "../../../shared/desired/authorization-policy.ts";
import { normalizePath } from "../../../shared/mesh/istio/path.ts";
import { GATEWAY_LABEL } from "../../../shared/mesh/istio/workload.ts";
import { isUnknown } from "../../../shared/mesh/predicate/truth.ts";
import { allow, deny, from, policy, to } from "../../istio/support.ts";
import { referencePath } from "../../support/reference.ts";
import * as generate from "../generate.ts";
import { compare, record } from "../recording.ts";
import { witnessProvider } from "../rig/istiod.ts";
import type { Rig } from "../rig/rig.ts";
import { gateway, httpRoute, prefix } from "./builders.ts";
import { everyCase, portable, render, workloadsOf } from "./render.ts";

const { SEED } = generate;
const MODES = ["BASE", "NONE", "MERGE_SLASHES", "DECODE_AND_MERGE_SLASHES"];
const REQUESTS = 24;

const { privateKey, publicKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

const TOKEN_CHECK = {
  apiVersion: "security.istio.io/v1",
  kind: "RequestAuthentication",
  metadata: { namespace: "istio-system", name: "tokens" },
  spec: {
    jwtRules: [{ issuer: generate.ISSUER, jwks: JSON.stringify({ keys: [publicKey.export({ format: "jwk" })] }) }],
  },
};

function bearer(claims) {
  const signed = [{ alg: "RS256" }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return { authorization: `Bearer ${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}` };
}

const onPath = (path: string) => to({ paths: [path] });
const dryRun = { annotations: { "istio.io/dry-run": "true" } };
const asking = (name: string, path: string) =>
  policy(name, { action: "CUSTOM", provider: { name }, rules: [onPath(path)] });

/** Readings of Istio's source that generated policies seldom put to the test. */
const CORNERS = {
  "dry runs": [policy("allow", {}, dryRun), policy("deny", { action: "DENY", rules: [{}] }, dryRun)],
  "two providers": [asking("first", "/a*"), asking("second", "/b*")],
  "a namespace's star crosses slashes": [deny(from({ namespaces: ["*sa"] }))],
  "a template's final slash": [allow(onPath("/{**}/"))],
};

export function agreementScenarios(rig: Rig): void {
  const recording = [];
  afterAll(() => {
    if (process.env.MESHWRIGHT_TEST_MESH_RECORD) record(recording);
  });

  /** A gateway gets a route for everything, so that only authorization can stop a request. */
  async function start(workload, { pathNormalization, providers }): Promise<void> {
    await rig.configureMesh({
      pathNormalization: { normalization: pathNormalization },
      extensionProviders: providers.map(witnessProvider),
    });
    if (!workload.gateway) return void (await rig.sidecar({ ...workload, name: "destination" }));
    const edge = gateway(workload.namespace, workload.gateway, generate.PORTS.gateway);
    const { spec, ...route } = httpRoute("everything", undefined, prefix("/"));
    await rig.apply(edge, ...rig.backend(workload.namespace, "api"));
    await rig.route({
      ...route,
      metadata: { ...route.metadata, namespace: workload.namespace },
      spec: { ...spec, parentRefs: [{ name: workload.gateway }] },
    });
    await rig.gateway(edge);
  }

  /** Nothing for a request that Envoy finds malformed, and so never judges. */
  async function verdictOf(workload, { http: sent, ...call }) {
    const http = sent && { ...sent, headers: { ...sent.headers, ...(sent.claims && bearer(sent.claims)) } };
    const { status, reached, received, text } = workload.gateway
      ? await rig.callGateway(`${http.method} ${http.path}`, { ...call, ...http })
      : await rig.callPod({ ...call, http });
    if (reached) return received?.includes("x-witnessed") ? "external" : "allow";
    if (status === 400) return undefined;
    if (http) expect(status, text).toBe(403);
    return "deny";
  }

  /** Gives the requests on which the evaluator is wrong. */
  async function play(scenario, requests, { keep = true } = {}) {
    await rig.apply(...scenario.policies);
    await rig.synced();
    const calls = [];
    for (const request of requests) {
      const verdict = await verdictOf(scenario.workload, request);
      if (verdict) calls.push({ ...request, verdict });
    }
    await rig.user.delete(...scenario.policies);
    if (keep) recording.push({ ...scenario, calls });
    return compare({ ...scenario, calls }).disagreements.map((wrong) => JSON.stringify({ ...wrong, ...scenario }));
  }

  test.each([["sidecar", "BASE", 45], ["gateway", "BASE", 20], ...MODES.slice(1).map((mode) => ["sidecar", mode, 6])])(
    "on generated policies, at a %s that normalises paths as %s",
    async (at, pathNormalization, count) => {
      const workload = at === "sidecar" ? generate.SIDECAR : generate.GATEWAY;
      const mesh = { pathNormalization, providers: [generate.WITNESS] };
      await rig.apply(TOKEN_CHECK);
      await start(workload, mesh);
      const seed = SEED * 10_000 + MODES.indexOf(pathNormalization) * 1000 + (at === "sidecar" ? 0 : 500);
      const labels = workload.gateway ? { [GATEWAY_LABEL]: workload.gateway } : { app: workload.labels.app };
      const wrong = [];
      for (const [index, policies] of generate.generatePolicies(seed, count, labels).entries()) {
        const scenario = { name: `generated ${seed + index}`, mesh, workload, policies };
        wrong.push(...(await play(scenario, generate.generateRequests(seed + index, REQUESTS, at))));
      }
      expect(wrong).toEqual([]);
    },
  );

  test("on the corners", async () => {
    const mesh = { pathNormalization: "BASE", providers: ["first", "second"] };
    await rig.apply(TOKEN_CHECK);
    await start(generate.SIDECAR, mesh);
    for (const [name, policies] of Object.entries(CORNERS)) {
      const requests = generate.generateRequests(SEED, REQUESTS, "sidecar");
      expect(await play({ name, mesh, workload: generate.SIDECAR, policies }, requests)).toEqual([]);
    }
  });

  test.each(everyCase())("on the policies of $title", async ({ title, factory, sample }) => {
    const policies = (await (await render(factory, sample)).list(AuthorizationPolicy))
      .map(portable)
      .map(({ metadata: { namespace, name }, ...object }) => ({ ...object, metadata: { namespace, name } }));
    const providers = [...new Set(policies.flatMap(({ spec }) => spec.provider?.name ?? []))];
    const mesh = { pathNormalization: "BASE", providers };
    // The cases that lie beside the checkout are tried, and not kept.
    const keep = !sample.path.startsWith(referencePath());
    for (const [index, workload] of workloadsOf(policies).slice(0, 2).entries()) {
      await start(workload, mesh);
      const requests = generate.requestsAround(
        SEED + index,
        REQUESTS,
        policies,
        workload.gateway ? "gateway" : "sidecar",
      );
      expect(await play({ name: title, mesh, workload, policies }, requests, { keep })).toEqual([]);
    }
  });

  test.each(MODES)("on the path that the application receives, under %s", async (pathNormalization) => {
    await start(generate.SIDECAR, { pathNormalization, providers: [] });
    const characters = Array.from({ length: 94 }, (_, index) => String.fromCharCode(33 + index));
    const escapes = Array.from({ length: 256 }, (_, code) => `%${code.toString(16).padStart(2, "0")}`);
    const paths = [...characters, ...escapes, "%", "%4", "%zz", "%%361", "%25%36%31"].map((text) => `/a${text}b`);
    const wrong = [];
    for (const path of [...paths, ...fc.sample(generate.anyPath, { seed: SEED, numRuns: 150, unbiased: true })]) {
      const expected = normalizePath(path, pathNormalization);
      const { received } = await rig.callPod({ port: 80, http: { method: "GET", path } });
      const actual = received?.split(/[ ?]/)[1];
      if (!isUnknown(expected) && actual !== expected) wrong.push({ path, expected, actual });
    }
    expect(wrong).toEqual([]);
  });
}
