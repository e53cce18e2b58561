/** `render`, on manifests as a repository holds them. */
import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { authPolicy } from "../../functions/auth-policy/function.ts";
import { readManifests } from "../../shared/offline/manifests/read.ts";
import { simulate } from "../../shared/offline/simulate.ts";
import { CLI_TIMEOUT_MS, folderWith, meshwright, ROOT, render } from "../support/cli.ts";
import { hasReference, referencePath } from "../support/reference.ts";
import { dataPlane } from "./data-plane.ts";
import { API_KEY, gateway, policy, route, withoutStatus } from "./objects.ts";

const asYaml = (objects) => objects.map((object) => JSON.stringify(object)).join("\n---\n");

async function simulated(objects, ...paths) {
  const input = await readManifests([folderWith({ "in.yaml": asYaml(objects) }), ...paths]);
  const simulation = await simulate([authPolicy], input, { env: {} });
  await simulation.app.close();
  const patched = simulation.objects.flatMap(({ metadata }) => metadata.annotations?.["meshwright.io/route"] ?? []);
  return { objects: simulation.objects, patched, said: JSON.stringify(simulation.diagnostics) };
}

const catalog = route("films/catalog", ["a.com"]);
const members = policy("films/members", catalog);
const allowing = (allowedRoutes, hostname?) =>
  withoutStatus(gateway("edge", { listeners: [{ allowedRoutes, hostname }] }));
const ALL = { namespaces: { from: "All" } };

test("without a status or a class, attachment is worked out and the assumptions are stated", async () => {
  const { objects, said } = await simulated([allowing(ALL), withoutStatus(catalog), members]);
  expect(dataPlane(objects).outcome({ host: "a.com", path: "/" })).toBe("films/members");
  expect(said).toContain("assumed to be Istio's");
  expect(said).toContain("assumed to be attached to Gateway books/edge for a.com");
});

test(
  "a command states that assumption for three routes, and counts the rest",
  async () => {
    const routes = ["a", "b", "c", "d", "e"].map((name) => withoutStatus(route(`films/${name}`, [`${name}.com`])));
    const policies = routes.map((each) => policy(`films/${each.metadata.name}`, each));
    const { stderr } = await meshwright(["render", "-f", "-"], {
      stdin: asYaml([allowing(ALL), ...routes, ...policies]),
    });
    expect(stderr.match(/assumed to be attached/g)).toHaveLength(3);
    expect(stderr).toEndWith("note: and 2 more alike [AssumedAttached]\n");
  },
  CLI_TIMEOUT_MS,
);

test.each([
  ["only its own namespace", allowing(undefined), "do not admit it"],
  ["another kind", allowing({ ...ALL, kinds: [{ kind: "GRPCRoute" }] }), "do not admit it"],
  [
    "other labels",
    allowing({ namespaces: { from: "Selector", selector: { matchLabels: { team: "b" } } } }),
    "do not admit it",
  ],
  ["another hostname", allowing(ALL, "b.org"), "serves its hostnames"],
])("a listener for %s attaches nothing, and the reason is given", async (_, edge, reason) => {
  const { patched, said } = await simulated([edge, withoutStatus(catalog), members]);
  expect(patched).toEqual([]);
  expect(said).toContain(reason);
});

test("a listener selects namespaces by their labels", async () => {
  const edge = allowing({ namespaces: { from: "Selector", selector: { matchLabels: { team: "a" } } } });
  const films = { apiVersion: "v1", kind: "Namespace", metadata: { name: "films", labels: { team: "a" } } };
  expect((await simulated([edge, films, withoutStatus(catalog), members])).patched).toHaveLength(1);
});

test("a status that is present wins, either way", async () => {
  const refused = route("films/catalog", ["a.com"], undefined, [{ gateway: "edge", verdict: "False" }]);
  expect((await simulated([allowing(ALL), refused, members])).patched).toEqual([]);
  expect((await simulated([allowing(undefined), catalog, members])).patched).toHaveLength(1);
});

test.skipIf(!hasReference).each(["route-selectors", "jwt-k8s", "gateway-deny-all"])(
  "upstream's %s example renders",
  async (name) => {
    const key = "istio-system/istio-ingressgateway";
    const text = readFileSync(referencePath("samples/auth-policy", `authpolicy-${name}.yaml`), "utf8");
    const example = Bun.YAML.parse(text);
    if (example.spec.targetRef.kind === "Gateway") example.metadata.namespace = "istio-system";
    const { objects } = await simulated(
      [withoutStatus(gateway(key)), example],
      referencePath("samples/auth-policy/httproute.yaml"),
    );
    const outcome = dataPlane(objects).outcome({ gateway: key, host: "api.toystore.com", path: "/toy" });
    // This one's selector names a prefix that the example route does not have.
    expect(outcome).toEndWith(name === "route-selectors" ? "denied" : `/${example.metadata.name}`);
  },
);

test(
  "render exits 1 for an invalid policy, and names the misspelt field",
  async () => {
    const broken = policy("films/members", catalog, { rules: { authentification: {} } });
    const { code, stderr } = await render({ "in.yaml": asYaml([allowing(ALL), catalog, broken]) }, ["-f", "in.yaml"]);
    expect(stderr).toContain("spec.rules.authentification");
    expect(code).toBe(1);
  },
  CLI_TIMEOUT_MS,
);

test("in files, a field that the API server would drop makes the policy invalid", async () => {
  const rules = { authentification: { keys: API_KEY }, authorization: { all: { opa: { rego: "allow = true" } } } };
  const { objects, said } = await simulated([allowing(ALL), catalog, policy("films/members", catalog, { rules })]);
  expect(dataPlane(objects).outcome({ host: "a.com", path: "/" })).toBe("denied");
  expect(said).toContain("spec.rules.authentification is not a field");
});

test("in files, a block that stands beside spec makes the policy invalid", async () => {
  const slipped = { ...members, authorization: { none: { opa: { rego: "allow = false" } } } };
  const { objects, said } = await simulated([allowing(ALL), catalog, slipped]);
  expect(dataPlane(objects).outcome({ host: "a.com", path: "/" })).toBe("denied");
  expect(said).toContain("authorization is not a field");
});

const CASES = join(import.meta.dir, "../fixtures/gateways");
test.each(readdirSync(CASES))(
  "the command is right about %s",
  async (name) => {
    const {
      args,
      exit,
      verdict,
      stdout_has = [],
      stderr_has = [],
    } = JSON.parse(readFileSync(join(CASES, name, "case.json"), "utf8"));
    const { code, stdout, stderr } = await meshwright(args, { cwd: join(CASES, name) });
    expect([exit].flat(), stderr).toContain(code);
    if (verdict) expect([verdict].flat()).toContain(JSON.parse(stdout).verdict);
    for (const text of stdout_has) expect(stdout).toContain(text);
    for (const text of stderr_has) expect(stderr).toContain(text);
  },
  CLI_TIMEOUT_MS,
);

test(
  "the manual's example does what the manual says",
  async () => {
    const { code, stdout } = await meshwright([
      "render",
      "--all",
      "-o",
      "json",
      "-f",
      join(ROOT, "docs/examples/auth-policy"),
    ]);
    expect(code).toBe(0);
    const plane = dataPlane(JSON.parse(stdout).items);
    const outcome = (host, path, method = "GET") => plane.outcome({ gateway: "infra/edge", host, path, method });
    expect(outcome("api.books.example", "/titles")).toBe("books/members");
    expect(outcome("api.books.example", "/stock", "POST")).toBe("denied");
    expect(outcome("reports.books.example", "/")).toBe("infra/staff");
  },
  CLI_TIMEOUT_MS,
);
