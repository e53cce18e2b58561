/** Knative's own ApiServerSource adapter drives the functions. No ping is ever sent, so every effect is an event's. */
import { afterAll, beforeAll, expect, test } from "bun:test";
import { overridePolicy } from "../../functions/override-policy/function.ts";
import { ConfigMap } from "../../shared/cluster/core-kinds.ts";
import { parseGroup, parseVersion } from "../../shared/cluster/object.ts";
import { account } from "../../shared/deploy/account.ts";
import { ServiceAccount } from "../../shared/deploy/kinds.ts";
import { right } from "../../shared/deploy/rights.ts";
import { guessedPlural } from "../../shared/deploy/source-groups.ts";
import { AuthConfig } from "../../shared/mesh/authorino/auth-config.ts";
import { Limitador } from "../../shared/mesh/limitador/kinds.ts";
import { configMap } from "../admission/support.ts";
import { gateway, gatewayClass, policy, route } from "../auth-policy/objects.ts";
import { annotate, cop, OPT_IN } from "../override-policy/support.ts";
import { aLimitador, aPolicy, aRoute, aService, outputNamesOf } from "../route/objects.ts";
import { Child, eventually, servers } from "../support/cli.ts";
import { Harness } from "../support/harness.ts";
import { type Live, liveSuite } from "../support/live.ts";
import { flatGroup, flatTarget, rbacOf } from "../traffic-target/legacy.ts";
import { LABEL, Shop } from "../traffic-target/shop.ts";
import { asList, buildWith, NAMESPACE, ofKind, podEnv, runService, workload, workloadsOf } from "./support.ts";

/** A build of knative.dev/eventing/cmd/apiserver_receive_adapter whose probe and profiling servers take any free loopback port. */
const ADAPTER = process.env.MESHWRIGHT_TEST_ADAPTER;

/** What Knative's controller gives the adapter of a source. */
async function adapterEnv(live: Live, { metadata, spec }, verified: boolean) {
  const resources = spec.resources.map(({ apiVersion, kind }) => ({
    gvr: { Group: parseGroup(apiVersion), Version: parseVersion(apiVersion), Resource: guessedPlural(kind) },
  }));
  const allNamespaces = Bun.deepEquals(spec.namespaceSelector, {});
  const env = {
    NAME: metadata.name,
    NAMESPACE,
    SYSTEM_NAMESPACE: "knative-eventing",
    K_SOURCE_CONFIG: JSON.stringify({ allNamespaces, namespaces: [NAMESPACE], mode: spec.mode, resources }),
    KUBECONFIG: await live.kubeconfigFor(NAMESPACE, spec.serviceAccountName),
  };
  if (!verified) return env;
  const name = `${metadata.name}-oidc`;
  const minting = right(ServiceAccount, ["create"], { subresource: "token", namespace: NAMESPACE, name });
  const [identity, role, binding] = account({ name, namespace: NAMESPACE }, name, [minting]);
  binding.subjects[0].name = spec.serviceAccountName;
  await live.kubectl(["apply", "-f", "-"], asList([identity, role, binding]));
  return { ...env, K_AUDIENCE: spec.sink.audience, K_OIDC_SERVICE_ACCOUNT: name };
}

function installOn(live: Live, components: string[]) {
  const start = servers();
  const running = new Map<string, Child>();
  let objects;
  afterAll(() => Promise.all([...running.values()].map((child) => child.stop("SIGKILL"))));
  beforeAll(async () => {
    objects = await buildWith("", components);
    await live.kubectl(["apply", "-f", "-"], asList(objects));
  });

  /** Runs the function's Service and all that sends to it. */
  async function run(name: string) {
    const own = objects.filter(({ metadata }) => metadata.labels["meshwright.io/function"] === name);
    const server = await runService(live, start, workload(own, name));
    const adapters = workloadsOf(own).filter(({ metadata }) => metadata.labels["meshwright.io/duty"] === "watch");
    const verified = components.includes("verified-senders");
    for (const sender of [...ofKind(own, "ApiServerSource"), ...adapters]) {
      const env = await (sender.spec.template ? podEnv(live, sender) : adapterEnv(live, sender, verified));
      const child = new Child([ADAPTER], { env: { ...env, K_SINK: server.url, PROFILING_PORT: "0" } });
      running.set(sender.metadata.name, child);
    }
    return server;
  }
  return { run, stopSender: (name: string) => running.get(name).stop("SIGKILL") };
}

/** An adapter says nothing of what happened before its watch began, nor of when that was. So the object is touched until `check` holds. */
function touchUntil(user: Harness, object, check: () => Promise<void>) {
  return eventually(async () => {
    await user.patch(object, { metadata: { annotations: { touched: crypto.randomUUID() } } });
    await check();
  });
}

async function expectGatewayEdit(user: Harness, install: ReturnType<typeof installOn>) {
  const server = await install.run("auth-policy");
  const edge = (hostname: string) => gateway("edge", { listeners: [{ hostname }] });
  const books = route("books", []);
  const [, stored, , keys] = await user.apply(gatewayClass(), edge("a.example.com"), books, policy("keys", books));
  const expectHost = async (host: string) => expect((await user.list(AuthConfig))[0]?.spec.hosts).toEqual([host]);
  await touchUntil(user, keys, () => expectHost("a.example.com"));

  // From here on, only the adapter that watches Gateways can be the cause.
  await install.stopSender("auth-policy");
  await user.patch(stored, { spec: edge("b.example.com").spec });
  await touchUntil(user, stored, () => expectHost("b.example.com"));
  await user.patch(stored, { spec: edge("c.example.com").spec });
  await eventually(() => expectHost("c.example.com"));
  expect(server.stderr).not.toMatch(/forbidden|sender refused/);
}

const AUTH = ["knative", "istio", "gateway-api", "authorino", "kuadrant"];

if (!ADAPTER) {
  console.warn("Skipped the tests with Knative's adapter: MESHWRIGHT_TEST_ADAPTER does not name its program.");
  test.skip("Knative's adapter drives the functions", () => {});
} else {
  const crds = [...AUTH, "smi", "openshift", "kuadrant-apim", "limitador", "kinitiras"];
  liveSuite("Knative's adapter", { crds, only: "project" }, (live) => {
    const install = installOn(live, ["rate-limits", "admit-existing"]);
    const user = new Shop({ cluster: live.cluster });

    test("drives traffic-target, by a target, a route group and a Pod", async () => {
      await install.run("traffic-target");
      const [group, target] = await user.apply(user.group(), user.target());
      await touchUntil(user, target, async () => expect(await user.operations()).toHaveLength(2));
      await user.delete(group);
      await eventually(async () => expect(await user.operations()).toEqual([]));
      const [pod] = await user.apply(user.pod());
      await eventually(async () => expect((await user.get(pod)).metadata.labels).toEqual({ [LABEL]: "api" }));
    });

    test("drives auth-policy, also by a Gateway edit", () => expectGatewayEdit(user, install));

    test("drives route, by a Route and a RateLimitPolicy", async () => {
      await install.run("route");
      const [, , limited, protectedRoute] = await user.apply(
        aLimitador(),
        aService(),
        aPolicy(),
        aRoute("a", { policy: "basic" }),
      );
      await touchUntil(user, protectedRoute, async () =>
        expect((await outputNamesOf(user)).join()).toContain("route-a"),
      );
      await touchUntil(user, limited, async () => expect((await user.list(Limitador))[0].spec.limits).toHaveLength(1));
    });

    test("drives override-policy, by a policy that meets a stored object", async () => {
      const author = new Harness([overridePolicy], { cluster: live.cluster });
      await author.apply(configMap({ labels: OPT_IN }));
      await install.run("override-policy");
      const [stamp] = await author.apply(
        cop("stamp", [annotate("stamped", "yes")], [{ apiVersion: "v1", kind: "ConfigMap" }]),
      );
      await touchUntil(author, stamp, async () => {
        expect((await author.list(ConfigMap, "shop"))[0].metadata.annotations).toEqual({ stamped: "yes" });
      });
    });
  });

  liveSuite(
    "Knative's adapter, with verified senders",
    { crds: [...AUTH, "smi/v1alpha1", "istio-rbac"], only: "project" },
    (live) => {
      const install = installOn(live, ["smi-v1alpha1", "service-role", "verified-senders"]);
      const user = new Shop({ cluster: live.cluster });

      test("takes a v1alpha1 target through to its ServiceRoleBinding", async () => {
        const server = await install.run("traffic-target");
        const [, target] = await user.apply(flatGroup(user), flatTarget(user));
        const subjects = async () => (await rbacOf(user)).bindings.map(({ spec }) => spec.subjects);
        await touchUntil(user, target, async () =>
          expect(await subjects()).toEqual([[{ user: "cluster.local/ns/shop/sa/prometheus" }]]),
        );
        await user.delete(target);
        await eventually(async () => expect(await subjects()).toEqual([]));
        expect(server.stderr).not.toMatch(/forbidden|sender refused/);
      });

      test("drives auth-policy, also by a Gateway edit", () => expectGatewayEdit(user, install));
    },
  );
}
