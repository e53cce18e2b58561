/**
 * What the real Envoy answered, kept in test/fixtures/traffic/verdicts.jsonl so that it can be replayed without it.
 * `MESHWRIGHT_TEST_MESH_RECORD=1` makes a run with real traffic write the file anew, from the scenarios that it played.
 *
 * A line is one scenario, `{name, mesh, workload, policies, allow, deny, external}`:
 * - `mesh`: `{pathNormalization, providers}`, the latter being the names of the declared, HTTP authorizers;
 * - `workload`: `{namespace, account, labels}` for a sidecar, `{namespace, gateway}` for a gateway;
 * - `policies`: `[namespace/name, spec, annotations?]` each;
 * - the rest: the requests that got that verdict, `[from, port, "METHOD host/path"?, more?]` each. `from` is an
 *   account, or null for plain text; no method means raw TCP; `more` may have `headers`, `claims` and `sourceIp`.
 */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { TAG_CONDITION, TCP_CONDITION } from "../../shared/mesh/authorino/route-keys.ts";
import { formatPrincipal } from "../../shared/mesh/istio/mesh.ts";
import { gatewayWorkload } from "../../shared/mesh/istio/workload.ts";
import { createAuthorizer } from "../istio/authorizer.ts";
import { policy } from "../istio/support.ts";
import { ADDRESS } from "./rig/network.ts";

const FILE = join(import.meta.dir, "../fixtures/traffic/verdicts.jsonl");
const OUTCOMES = ["allow", "deny", "external"];

/** Each is `{name, mesh, workload, policies, calls}`, with whole objects, and `{from, port, sourceIp, http, verdict}`. */
export function recordedScenarios() {
  return readFileSync(FILE, "utf8")
    .trim()
    .split("\n")
    .map((line) => {
      const { name, mesh, workload, policies, ...verdicts } = JSON.parse(line);
      return {
        name,
        mesh,
        workload,
        policies: policies.map(([name, spec, annotations]) => policy(name, spec, annotations && { annotations })),
        calls: OUTCOMES.flatMap((verdict) => verdicts[verdict].map((row) => ({ ...callOf(row), verdict }))),
      };
    });
}

export function record(scenarios): void {
  const lines = scenarios.map(({ policies, calls, ...scenario }) => ({
    ...scenario,
    policies: policies.map(({ metadata: { namespace, name, annotations }, spec }) =>
      [`${namespace}/${name}`, spec, annotations].filter(Boolean),
    ),
    ...Object.fromEntries(OUTCOMES.map((outcome) => [outcome, calls.filter((c) => c.verdict === outcome).map(rowOf)])),
  }));
  writeFileSync(FILE, lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
}

function rowOf({ from = null, port, sourceIp, http }) {
  const more = { headers: http?.headers, claims: http?.claims, sourceIp };
  const line = http ? `${http.method} ${http.host}${http.path}` : null;
  return Object.values(more).some(Boolean) ? [from, port, line, more] : [from, port, ...(line ? [line] : [])];
}

function callOf([from, port, line, { sourceIp, ...more } = {}]) {
  const [, method, host, path] = /^(\S+) ([^/]+)(.*)$/.exec(line) ?? [];
  return { from: from ?? undefined, port, sourceIp, http: method && { method, host, path, ...more } };
}

/** Holds the evaluator against Envoy. An `unknown` must at least count Envoy's verdict among the possible ones. */
export function compare({ mesh, workload, policies, calls }) {
  const providers = new Map(mesh.providers.map((name) => [name, "http"]));
  const enforcer = createAuthorizer(policies, { ...mesh, providers }).at(
    workload.gateway ? gatewayWorkload(workload.namespace, workload.gateway) : workload,
  );
  const judged = calls.map((call) => {
    const { from, port, sourceIp = ADDRESS.caller, http } = call;
    const decision = enforcer.judge({
      principal: from ? formatPrincipal(...from.split("/")) : null,
      port,
      sourceIp,
      remoteIp: sourceIp,
      // Only AuthorizationPolicies are applied, so no guard tags a request. No HTTP request has the TCP key.
      metadata: http && { [TAG_CONDITION]: null, [TCP_CONDITION]: null },
      destinationIp: workload.gateway ? ADDRESS.gateway : ADDRESS.sidecar,
      http: http && { ...http, claims: http.claims ?? null },
    });
    return { call, evaluator: decision.verdict, agrees: decision.possible.includes(call.verdict) };
  });
  return {
    disagreements: judged.filter(({ agrees }) => !agrees),
    undecided: judged.filter(({ evaluator }) => evaluator === "unknown").length,
  };
}
