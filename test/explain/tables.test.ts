import { describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { readTable } from "../../cli/request-table.ts";
import { explain } from "../../shared/analysis/explain.ts";
import { casesOf } from "../support/cases.ts";
import { recordedScenarios } from "../traffic/recording.ts";
import { meshConfig, witnessProvider } from "../traffic/rig/istiod.ts";
import { ADDRESS } from "../traffic/rig/network.ts";
import { ask, gateway, httpRoute, modelAsItIs, modelOfFiles, object, prefix } from "./support.ts";

describe.each(["traffic-target", "auth-policy", "route"])("the request tables of %s", (name) => {
  const cases = casesOf(name).filter(({ path }) => existsSync(`${path}.requests.yaml`));

  test("exist", () => expect(cases.length).toBeGreaterThanOrEqual(3));

  test.each(cases)("$name: every request gets its verdict", async ({ path }) => {
    const model = await modelOfFiles(`${path}.in.yaml`);
    for (const { question, expected, origin } of await readTable(`${path}.requests.yaml`)) {
      expect(explain(model, question).verdict, `line ${origin.line}`).toBe(expected);
    }
  });
});

/** A gateway that routes every request, on each port that was called. */
function openGateway({ namespace, gateway: name }, calls) {
  const listeners = [...new Set(calls.map(({ port }) => port))].map((port) => ({
    name: `p${port}`,
    port,
    protocol: "HTTP",
  }));
  return [
    gateway(`${namespace}/${name}`, listeners),
    httpRoute(`${namespace}/all`, [], [prefix("/")], { parent: name }),
  ];
}

function questionOf(workload, { from = "outside", port, sourceIp = ADDRESS.caller, http }) {
  const request = {
    sourceIp,
    method: http?.method,
    claims: http?.claims,
    headers: http && { ...http.headers, host: http.host },
  };
  if (workload.gateway) return { ...request, url: `http://gateway.test:${port}${http.path}` };
  return { ...request, from, to: `${workload.namespace}/${workload.account}`, port, path: http?.path };
}

test("explain never contradicts the verdicts recorded from a real Envoy, and decides most of them", () => {
  const tally = { decided: 0, undecided: 0 };
  for (const { name, mesh, workload, policies, calls } of recordedScenarios()) {
    const { namespace, account, labels } = workload;
    const pods = workload.gateway
      ? openGateway(workload, calls)
      : [object("v1", "Pod", `${namespace}/pod`, { serviceAccountName: account }, { labels })];
    const settings = {
      pathNormalization: { normalization: mesh.pathNormalization },
      extensionProviders: mesh.providers.map(witnessProvider),
    };
    const model = modelAsItIs([...policies, ...pods, meshConfig(settings)]);
    for (const call of calls.filter(({ http }) => (http ? !/[\s#]/.test(http.path) : !workload.gateway))) {
      const { verdict } = ask(model, questionOf(workload, call));
      if (verdict !== "unknown") expect(verdict, `${name}: ${JSON.stringify(call)}`).toBe(call.verdict);
      tally[verdict === "unknown" ? "undecided" : "decided"]++;
    }
  }
  expect(tally.decided).toBeGreaterThan(tally.undecided * 4);
});
