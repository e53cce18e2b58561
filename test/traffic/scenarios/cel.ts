/** Generated CEL on an Envoy of its own, with a static configuration. A stand-in for Limitador notes the descriptors. */
import { expect, test } from "bun:test";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { createServer } from "node:http2";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { negation } from "../../../shared/mesh/cel/expression.ts";
import { emitTree } from "../../../shared/mesh/cel/tree.ts";
import { emitActions } from "../../../shared/mesh/istio/limit-patches.ts";
import { emitLimitadorCluster } from "../../../shared/mesh/limitador/instance.ts";
import { generateExpressions, PORT, REQUESTS } from "../../cel/generate.ts";
import { predictResults, writeRecording } from "../../cel/recording.ts";
import { Program } from "../rig/program.ts";
import { send } from "../rig/wire.ts";

const [COMPARED, PER_ENVOY, RECORDED] = [10_000, 2500, 1000];
const SEED = Number(process.env.MESHWRIGHT_TEST_SEED ?? 1);
const FILTERS = "type.googleapis.com/envoy.extensions.filters";

/** The length-delimited fields of a protobuf message that have this number. */
function readFields(message: Buffer, wanted: number): Buffer[] {
  const found = [];
  let at = 0;
  const readNumber = (): number => (message[at] < 128 ? message[at++] : message[at++] - 128 + 128 * readNumber());
  while (at < message.length) {
    const [tag, size] = [readNumber(), readNumber()];
    if (tag % 8 !== 2) continue;
    if (tag >> 3 === wanted) found.push(message.subarray(at, at + size));
    at += size;
  }
  return found;
}

async function startCounter() {
  const counter = { descriptor: new Map(), server: createServer() };
  counter.server.on("stream", (stream) => {
    const chunks = [];
    stream.on("data", (chunk) => chunks.push(chunk));
    stream.on("end", () => {
      const entries = readFields(Buffer.concat(chunks).subarray(5), 2).flatMap((descriptor) =>
        readFields(descriptor, 1),
      );
      counter.descriptor = new Map(entries.map((entry) => [1, 2].map((field) => readFields(entry, field).join(""))));
      stream.respond({ ":status": 200, "content-type": "application/grpc" }, { waitForTrailers: true });
      stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": "0" }));
      stream.end(Buffer.from([0, 0, 0, 0, 2, 8, 1]));
    });
  });
  await once(counter.server.listen(PORT + 1, "127.0.0.1"), "listening");
  return counter;
}

function configure({ use, expression }) {
  if (use === "auth") {
    const policy = {
      permissions: [{ any: true }],
      principals: [{ any: true }],
      condition: emitTree(negation(expression)),
    };
    return { rbac: { "@type": `${FILTERS}.http.rbac.v3.RBACPerRoute`, rbac: { rules: { policies: { policy } } } } };
  }
  const always = { type: "literal", value: true };
  const limit = {
    id: "id",
    when: use === "limit" ? expression : always,
    counters: new Map(use === "counter" ? [["key", expression]] : []),
  };
  return {
    limit: {
      "@type": `${FILTERS}.http.ratelimit.v3.RateLimitPerRoute`,
      rate_limits: [{ actions: emitActions([limit]) }],
    },
  };
}

function bootstrap(cases) {
  const onHeader = (name: string, value: number) => [{ name, string_match: { exact: String(value) } }];
  // Envoy counts no request that it answers itself, so each goes on to a cluster that has no endpoint.
  const routes = cases.map((each, index) => ({
    match: { prefix: "/", headers: onHeader("x-case", index) },
    route: { cluster: "nowhere" },
    typed_per_filter_config: configure(each),
  }));
  // The authorizer's metadata comes from the header that names the request.
  const toLua = (value) =>
    typeof value !== "object"
      ? JSON.stringify(value)
      : `{${Object.entries(value).map(([key, item]) => (Array.isArray(value) ? "" : `["${key}"]=`) + toLua(item))}}`;
  const script = `local all = ${toLua(REQUESTS.map(({ auth }) => auth?.identity ?? false))}
    function envoy_on_request(handle)
      local identity = all[tonumber(handle:headers():get("x-request")) + 1]
      if identity then handle:streamInfo():dynamicMetadata():set("envoy.filters.http.ext_authz", "identity", identity) end
    end`;
  const filter = (name: string, type: string, config = {}) => ({
    name,
    typed_config: { "@type": `${FILTERS}.${type}`, ...config },
  });
  const service = { transport_api_version: "V3", grpc_service: { envoy_grpc: { cluster_name: "counter" } } };
  const manager = filter("http", "network.http_connection_manager.v3.HttpConnectionManager", {
    stat_prefix: "cel",
    route_config: { virtual_hosts: [{ name: "all", domains: ["*"], routes }] },
    http_filters: [
      filter("lua", "http.lua.v3.Lua", { default_source_code: { inline_string: script } }),
      filter("rbac", "http.rbac.v3.RBAC"),
      filter("limit", "http.ratelimit.v3.RateLimit", {
        domain: "cel",
        timeout: "20s",
        failure_mode_deny: true,
        rate_limit_service: service,
      }),
      filter("router", "http.router.v3.Router"),
    ],
  });
  const address = { socket_address: { address: "127.0.0.1", port_value: PORT } };
  const clusters = [emitLimitadorCluster("counter", { host: "127.0.0.1", port: PORT + 1 }), { name: "nowhere" }];
  return { static_resources: { listeners: [{ address, filter_chains: [{ filters: [manager] }] }], clusters } };
}

export function celScenarios(): void {
  test(`Envoy loads ${COMPARED} generated expressions, and agrees with our evaluator on each`, async () => {
    const all = generateExpressions(SEED, COMPARED);
    const counter = await startCounter();
    const folder = mkdtempSync(join(tmpdir(), "envoy-"));
    const rows = [];
    for (let start = 0; start < COMPARED; start += PER_ENVOY) {
      const cases = all.slice(start, start + PER_ENVOY);
      const files = { "envoy.json": JSON.stringify(bootstrap(cases)) };
      const args = ["-c", "envoy.json", "--concurrency", "1", "--disable-hot-restart", "-l", "error"];
      const envoy = new Program("envoy", args, { folder, files });
      const ask = async (index: number, request: number) => {
        const { method, path, headers } = REQUESTS[request];
        const http = { method, path, headers: { ...headers, "x-case": index, "x-request": request } };
        counter.descriptor = new Map();
        const { text } = await send({ address: "127.0.0.1", sourceIp: "127.0.0.1", port: PORT, http });
        if (cases[index].use === "auth") return /RBAC: access denied/.test(text) ? "run" : "skipped";
        if (cases[index].use === "limit") return counter.descriptor.get("id") === "1" ? "counted" : "spared";
        return counter.descriptor.get("key")?.replace(/^Cel(?:List|Map) value$/, "a collection");
      };
      try {
        await envoy.until("load the expressions", () => ask(0, 0));
        for (const [index, each] of cases.entries()) {
          const results = [];
          for (const request of REQUESTS.keys()) results.push(await ask(index, request));
          rows.push({ ...each, results });
        }
      } finally {
        await envoy.stop();
      }
    }
    counter.server.close();

    if (process.env.MESHWRIGHT_TEST_MESH_RECORD) writeRecording(rows.slice(0, RECORDED));
    const compared = rows.map(({ use, source, expression, results }) => ({
      use,
      source,
      envoy: results.join(),
      ours: predictResults(use, expression).join(),
    }));
    expect(compared).toHaveLength(COMPARED);
    const disagreements = compared
      .filter(({ envoy, ours }) => envoy !== ours)
      .sort((a, b) => a.source.length - b.source.length);
    expect(disagreements.slice(0, 12), `${disagreements.length} in all`).toEqual([]);
  });
}
