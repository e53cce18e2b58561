import { beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import { locateFunctions } from "../../cli/operate/installation.ts";
import { carryOut } from "../../cli/operate/uninstall/carry-out.ts";
import { planUninstall } from "../../cli/operate/uninstall/plan.ts";
import { authPolicy } from "../../functions/auth-policy/function.ts";
import { POLICY_UID_LABEL } from "../../functions/override-policy/tokens/stored.ts";
import { route } from "../../functions/route/function.ts";
import { Pod, Secret } from "../../shared/cluster/core-kinds.ts";
import { ApiError } from "../../shared/cluster/errors.ts";
import { createReader } from "../../shared/cluster/reader.ts";
import { INSTALL_SELECTOR } from "../../shared/deploy/names.ts";
import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { EnvoyFilter } from "../../shared/desired/envoy-filter.ts";
import { AuthConfig } from "../../shared/mesh/authorino/auth-config.ts";
import { AuthPolicy } from "../../shared/mesh/kuadrant/kinds.ts";
import { Route } from "../../shared/mesh/routing/openshift-route.ts";
import { systemClock } from "../../shared/runtime/clock.ts";
import * as gateways from "../auth-policy/objects.ts";
import { buildWith, containerOf, ofKind, workload } from "../deploy/support.ts";
import { add, cop } from "../override-policy/support.ts";
import { aLimitador, aPolicy, aRoute, aService, limitNamesOf, othersLimit } from "../route/objects.ts";
import { commandLine, ROOT } from "../support/cli.ts";
import { Harness } from "../support/harness.ts";
import { type Call, intercept, isWrite } from "../support/intercept.ts";
import { liveSuite } from "../support/live.ts";
import { Shop } from "../traffic-target/shop.ts";
import { heldRoute, oldPolicy } from "./legacy.ts";
import { applyAll, command, FUNCTIONS, idleRevision, MESH_CRDS, namesOf, operator } from "./support.ts";

const INSTALLED = [
  "mutatingwebhookconfigurations,validatingwebhookconfigurations,services.serving.knative.dev,apiserversources",
  "pingsources,triggers,brokers,deployments,services,poddisruptionbudgets,networkpolicies,serviceaccounts",
  "secrets,configmaps,roles,rolebindings,clusterroles,clusterrolebindings",
].join();

test("after a trial, the generated objects that go are those of its policies, wherever they lie", async () => {
  const mesh = new Harness([authPolicy]);
  const routes = ["books", "toys"].map((namespace) =>
    gateways.route(`${namespace}/shop`, [`${namespace}.example.com`], undefined, [{ gateway: "infra/edge" }]),
  );
  const policies = routes.map((route) => gateways.policy(`${route.metadata.namespace}/members`, route));
  await mesh.apply(gateways.gatewayClass(), gateways.gateway("infra/edge"), ...routes, ...policies);
  await mesh.ping();

  const env = { MESHWRIGHT_ONLY_NAMESPACES: "books" };
  async function listDeleted() {
    const functions = await locateFunctions([authPolicy], { cluster: mesh.cluster, env });
    const options = { namespace: "meshwright", everything: false, deleteGenerated: true };
    const { generated } = await planUninstall(createReader(mesh.cluster), functions, options);
    return generated[0].deleted.map(({ kind, metadata }) => `${kind} ${metadata.namespace}/${metadata.name}`).sort();
  }
  const [ownConfig, ownFilter] = ["AuthConfig books/ap-books-members", "EnvoyFilter infra/guard-edge-shop-11eeef75"];
  expect(await listDeleted()).toEqual([ownConfig, ownFilter]);

  // The guard goes too, with the patch of the other route, if the trial's policies were the only ones that needed it.
  await mesh.delete(policies[1]);
  await mesh.settle();
  expect(await listDeleted()).toEqual([
    ownConfig,
    "AuthorizationPolicy infra/guard-edge",
    "AuthorizationPolicy infra/guard-edge-deny",
    "EnvoyFilter infra/guard-edge",
    ownFilter,
    expect.stringMatching(/^EnvoyFilter infra\/guard-edge-shop-/),
  ]);
});

test("a function that Argo CD would create again is not uninstalled, and one that Helm would gets a warning", async () => {
  async function planWith(annotations) {
    const mesh = new Harness([route]);
    const service = workload(await buildWith("", []), "route");
    await mesh.apply({ ...service, metadata: { ...service.metadata, annotations } });
    const functions = await locateFunctions([route], { cluster: mesh.cluster, env: {} });
    const options = { namespace: "meshwright", everything: false, deleteGenerated: false };
    return planUninstall(createReader(mesh.cluster), functions, options);
  }
  await expect(planWith({ "argocd.argoproj.io/tracking-id": "mesh" })).rejects.toThrow("would create it again");
  expect((await planWith({ "meta.helm.sh/release-name": "mesh" })).uninstallWarnings.join()).toContain("helm upgrade");
  expect((await planWith({})).uninstallWarnings).toEqual([]);
});

liveSuite("uninstall", { crds: [...MESH_CRDS, "knative"], only: "project" }, (live) => {
  // As the administrator, since an account of the harness's own would be uninstalled with the rest.
  const mesh = new Harness(FUNCTIONS, { cluster: intercept(live.cluster, (_, proceed) => proceed()) });
  const [open, closed] = ["open", "closed"].map((namespace) => new Shop({ cluster: live.cluster, namespace }));
  const catalog = gateways.route("catalog", ["books.example.com"]);
  const store = aRoute("store", { policy: "basic", finalizers: ["example.com/keep"] });
  const policies = [
    ...[open.target(), closed.target(), aPolicy(), aRoute("admin"), gateways.policy("members", catalog)],
    cop("owners", [add("/metadata/labels/owner", "a")]),
  ];
  const byHand = oldPolicy(aRoute("by-hand"));
  let tree;

  const installed = async () =>
    (await live.kubectl(["get", INSTALLED, "--all-namespaces", "--selector", INSTALL_SELECTOR, "--output", "name"]))
      .split("\n")
      .filter(Boolean);
  const generated = async () =>
    (await Promise.all([AuthorizationPolicy, AuthConfig, EnvoyFilter].map((kind) => mesh.list(kind)))).flat();

  /** In this process, so that each call can be seen or failed. */
  async function uninstall({ factories = FUNCTIONS, deleteGenerated = false, before = async (_call: Call) => {} }) {
    const writes: Call[] = [];
    const cluster = intercept(live.cluster, async (call, proceed) => {
      await before(call);
      if (isWrite(call)) writes.push(call);
      return proceed();
    });
    const functions = await locateFunctions(factories, { cluster, env: {} });
    const options = { namespace: "meshwright", everything: factories === FUNCTIONS, deleteGenerated };
    const plan = await planUninstall(createReader(cluster), functions, options);
    expect(writes).toEqual([]);
    const report = await carryOut(plan, { cluster, clock: systemClock, patienceMs: 60_000, onProgress() {} });
    expect(report.failures).toEqual([]);
    return { plan, writes };
  }

  /** Runs the command on a terminal, and types the answer once it is asked for. */
  async function onTerminal(answer: string) {
    let output = "";
    const child = Bun.spawn([...commandLine(), "uninstall"], {
      env: { PATH: process.env.PATH, KUBECONFIG: live.kubeconfig },
      terminal: {
        data(terminal, bytes) {
          output += Buffer.from(bytes).toString();
          if (output.endsWith("to go on: ")) terminal.write(`${answer}\n`);
        },
      },
    });
    const code = await child.exited;
    child.terminal.close();
    return code;
  }

  beforeAll(async () => {
    tree = await buildWith("", ["rate-limits", "broker"]);
    await applyAll(live, tree);
    await mesh.apply(
      ...[aLimitador({ limits: [othersLimit] }), aService(), store, byHand, closed.defaultDeny()],
      ...[open.group(), closed.group(), gateways.gatewayClass(), gateways.gateway(), catalog, ...policies],
    );
    await mesh.ping();
  });

  test("it shows its plan, and changes nothing without a terminal or a yes", async () => {
    const before = await installed();
    const { code, stdout, stderr } = await command(live, ["uninstall"]);
    expect(code).toBe(2);
    expect(stderr).toContain("add --yes");
    expect(stdout).toMatch(
      /1\. Delete the webhook.*2\. Stop the functions.*3\. Remove our finalizers from\n {3}AuthPolicy books/s,
    );
    expect(stdout).toContain("Namespace closed: new Pods will be cut off");
    expect(stdout).toContain("Namespace open: new Pods will be open");
    expect(await command(live, ["uninstall", "--dry-run", "--yes"])).toMatchObject({ code: 0, stdout });
    expect(await onTerminal("no")).toBe(1);
    expect(await installed()).toEqual(before);
  });

  test("it leaves the Deployments behind a Knative Service to Knative", async () => {
    const [revision] = await mesh.apply(idleRevision(workload(tree, "route")));
    const { stdout } = await command(live, ["uninstall", "--dry-run"]);
    expect(stdout).toContain("auth-policy-adapter");
    expect(stdout).not.toContain(revision.metadata.name);
    await mesh.delete(revision);
  });

  test("with a module it removes that module's functions, and none of the others", async () => {
    const module = ["--module", join(ROOT, "docs/examples/reconciler/quota.mts")];
    const before = [await installed(), await generated()];
    await live.kubectl(["apply", "--server-side", "-f", "-"], (await command(live, ["manifests", ...module])).stdout);
    const { code, stdout } = await command(live, ["uninstall", ...module, "--yes", "--delete-generated"]);
    expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringContaining("Service meshwright/quota") });
    expect([await installed(), await generated()]).toEqual(before);
  });

  test("sync has the settings of the install, and the caller's on top", async () => {
    const service = structuredClone(workload(tree, "auth-policy"));
    containerOf(service).env.push({ name: "AUTH_PROVIDER", value: "installed" });
    await applyAll(live, [service]);
    const preview = async (env?) => (await command(live, ["sync", "auth-policy", "--dry-run"], env)).stdout;
    expect(await preview()).toContain('"provider":{"name":"installed"}');
    expect(await preview({ AUTH_PROVIDER: "mine" })).toContain('"provider":{"name":"mine"}');
    await applyAll(live, [workload(tree, "auth-policy")]);
  });

  test("while a webhook configuration cannot be deleted, its server stays", async () => {
    const deleted: string[] = [];
    async function before(call: Call) {
      if (call.verb !== "delete") return;
      deleted.push(call.kind.kind);
      throw new ApiError(403, "Forbidden", "the test says no");
    }
    await expect(uninstall({ before })).rejects.toThrow("so nothing later was done: the test says no");
    expect(deleted).toEqual(["MutatingWebhookConfiguration"]);
  });

  test("beside a Go operator, one function goes alone and leaves what may be that operator's", async () => {
    const service = structuredClone(ofKind(tree, "Service").find(({ metadata }) => metadata.name === "route"));
    service.spec.template.spec.containers[0].env.push({ name: "MESHWRIGHT_ONLY_NAMESPACES", value: "shop" });
    await applyAll(live, [service]);
    const [rival, theirs] = await mesh.apply(
      operator("routes", "kuadrant-controller"),
      heldRoute("theirs", { namespace: "outside" }),
    );
    const [before, objects] = [await installed(), await generated()];

    const { plan } = await uninstall({ factories: [FUNCTIONS[2]], deleteGenerated: true });
    expect(await installed()).toEqual(before.filter((name) => !/\/(meshwright-)?route\b/.test(name)));
    expect((await mesh.get(store)).metadata.finalizers).toEqual(["example.com/keep"]);
    expect(await mesh.get(theirs)).toEqual(theirs);
    expect(await generated()).toEqual(objects);
    expect(plan.uninstallWarnings[0]).toContain("not deleted, since kuadrant-controller runs");

    await mesh.delete(rival);
    await applyAll(live, tree);
    await mesh.ping();
  });

  test("configurations go first, then the functions, and finalizers only once their pods have ended", async () => {
    const { template } = ofKind(tree, "Service").find(({ metadata }) => metadata.name === "route").spec;
    const metadata = { namespace: "meshwright", name: "route-00001", labels: template.metadata.labels };
    const [pod] = await mesh.apply({
      apiVersion: "v1",
      kind: "Pod",
      metadata,
      spec: { containers: template.spec.containers.map((each) => ({ ...each, livenessProbe: undefined })) },
    });
    const objects = await generated();
    let looks = 0;
    async function before(call: Call) {
      if (call.kind === Pod && ++looks === 2) await mesh.delete(pod);
      if (call.verb === "patch") expect(looks).toBe(2);
    }
    const { writes } = await uninstall({ before });
    const stageOf = ({ verb, kind }: Call) =>
      kind.kind.endsWith("WebhookConfiguration") ? 1 : verb === "delete" ? 2 : 3;
    expect(writes.map(stageOf).join("")).toMatch(/^1{3}2+3{4}$/);
    expect(await installed()).toEqual([]);
    expect(await live.kubectl(["get", "leases", "--namespace", "meshwright", "--output", "name"])).toBe("");
    expect(await generated()).toEqual(objects);
  });

  test("generated objects go when that is asked for, and nobody else's", async () => {
    const secret = (name: string, labels = {}) => ({
      apiVersion: "v1",
      kind: "Secret",
      metadata: { namespace: "meshwright", name, labels },
    });
    await mesh.apply(secret("tokens", { [POLICY_UID_LABEL]: "1" }), secret("login"));
    const { code, stdout, stderr } = await command(live, ["uninstall", "--yes", "--delete-generated"]);
    expect(code, stderr).toBe(0);
    expect(stdout).toContain("Namespace closed: all Pods will be open");
    expect(namesOf(await generated())).toEqual(["by-hand"]);
    expect(await limitNamesOf(mesh)).toEqual([othersLimit.name]);
    expect(namesOf(await mesh.list(Secret, "meshwright"))).toEqual(["login"]);
  });

  test("after a yes on the terminal, every policy and Route is there and can be deleted", async () => {
    await mesh.ping();
    expect((await mesh.get(aRoute("admin"))).metadata.finalizers).toHaveLength(1);
    expect(await onTerminal("yes")).toBe(0);
    await mesh.patch(store, { metadata: { finalizers: (await mesh.get(store)).metadata.finalizers.slice(1) } });
    await mesh.delete(store, heldRoute("theirs", { namespace: "outside" }), ...policies);
    expect(await Promise.all(policies.map((policy) => mesh.get(policy)))).toEqual(policies.map(() => undefined));
    expect([...(await mesh.list(Route)), ...(await mesh.list(AuthPolicy))]).toEqual([]);
  });
});
