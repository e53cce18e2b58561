import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { podLabelWebhook } from "../../functions/traffic-target/pod-label/webhook.ts";
import { webhookConfigurations } from "../../shared/admission/configuration.ts";
import { Pod } from "../../shared/cluster/core-kinds.ts";
import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { pingEvent } from "../../shared/events/knative.ts";
import { toHttp } from "../../shared/events/write.ts";
import { eventually, folderWith, meshwright, servers } from "../support/cli.ts";
import { liveSuite } from "../support/live.ts";
import { createAuthority } from "../support/tls.ts";
import { group, namespace, pod, policySpec, stream, target } from "./manifests.ts";

liveSuite("the commands on a real API server", { crds: ["istio", "smi"], only: "project" }, (live) => {
  const start = servers();
  const env = { KUBECONFIG: live.kubeconfig };
  const apply = (...documents) => live.kubectl(["apply", "-f", "-"], stream(...documents));
  const remove = (document) => live.kubectl(["delete", "-f", "-"], document);
  const create = (name) => apply(namespace(name), ...[group, target, pod].map((make) => make({ namespace: name })));
  const policies = async (namespace) =>
    (await live.cluster.list(AuthorizationPolicy, { namespace, labelSelector: "!access.smi-spec.io/closed-account" }))
      .items;
  const specs = async (namespace) => (await policies(namespace)).map(({ spec }) => spec);
  const becomes = (namespace, wanted) => eventually(async () => expect(await specs(namespace)).toEqual(wanted));
  const labelOf = async (namespace) =>
    (await live.cluster.get(Pod, { namespace, name: "api-1" })).metadata.labels?.["access.smi-spec.io/service-account"];
  const revision = async () => (await live.cluster.list(AuthorizationPolicy)).items.map(({ metadata }) => metadata);

  test("sync --dry-run names what sync then does, and writes nothing", async () => {
    await create("synced");
    const dryRun = await meshwright(["sync", "--dry-run"], { env });
    expect(dryRun.code).toBe(0);
    const [objects, access] = dryRun.stdout.split(/(?<=\n)\n/);
    expect(access).toMatch(/^Access narrowed\n {2}- synced\/api is now closed/);
    expect(objects).toBe(
      "AuthorizationPolicy synced/smi-api would be created\n" +
        "AuthorizationPolicy synced/smi.closed-api would be created\n" +
        'Pod synced/api-1 would be changed: {"metadata":{"labels":{"access.smi-spec.io/service-account":"api"}}}\n',
    );
    expect([await specs("synced"), await labelOf("synced")]).toEqual([[], undefined]);

    const real = await meshwright(["sync"], { env, runtime: "node" });
    expect(real).toMatchObject({
      code: 0,
      stdout:
        "AuthorizationPolicy synced/smi-api created\nAuthorizationPolicy synced/smi.closed-api created\nPod synced/api-1 changed\n",
    });
    expect([await specs("synced"), await labelOf("synced")]).toEqual([[policySpec({ namespace: "synced" })], "api"]);
    expect(await meshwright(["sync", "traffic-target"], { env })).toMatchObject({ code: 0, stdout: "" });
  });

  test("sync --dry-run previews a change and a deletion", async () => {
    await create("doomed");
    await meshwright(["sync", "traffic-target"], { env });
    await remove(target({ namespace: "doomed" }));
    await apply(group({ namespace: "synced", methods: "GET" }));
    const before = await revision();
    const { stdout, stderr } = await meshwright(["sync", "traffic-target", "--dry-run", "-o", "json"], { env });
    const printed = JSON.parse(stdout).items.filter(({ kind }) => kind === "AuthorizationPolicy");
    expect(printed).toMatchObject([{ spec: policySpec({ namespace: "synced", methods: ["GET"] }) }]);
    expect(stderr).toContain("AuthorizationPolicy doomed/smi-api would be deleted");
    expect(stderr).toMatch(/^Access narrowed\n {2}- /m);
    expect(await revision()).toEqual(before);
  });

  test("sync without the right to read fails, and says why", async () => {
    const env = { KUBECONFIG: await live.kubeconfigFor("default", "nobody") };
    const outcome = await meshwright(["sync", "traffic-target", "--dry-run"], { env });
    expect(outcome).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("forbidden") });
    expect(outcome.stderr).toMatch(/only your own settings count.*traffictargets/s);
  });

  test("with serve and one ping, objects that already exist are reconciled and orphans go", async () => {
    await create("older");
    const server = await start(["serve", "traffic-target"], { env, runtime: "node" });
    expect([await specs("older"), (await specs("doomed")).length]).toEqual([[], 1]);
    expect((await fetch(server.url, toHttp(pingEvent()))).status).toBe(204);
    expect([await specs("older"), await labelOf("older")]).toEqual([[policySpec({ namespace: "older" })], "api"]);
    expect(await specs("doomed")).toEqual([]);
    expect(await server.stop()).toBe(0);
  });

  test("the API server's reviews reach serve over TLS, and none fails while the certificate is renewed", async () => {
    const { ca, issue } = createAuthority();
    const newPair = () => Object.values(issue()).join("");
    const cwd = folderWith({ "tls.pem": newPair() });
    const server = await start(["serve", "traffic-target", "--tls-cert", "tls.pem", "--tls-key", "tls.pem"], {
      env,
      cwd,
    });
    const clientConfig = { url: server.url, caBundle: btoa(ca) };
    const options = { clientConfig, excludedNamespaces: ["kube-system"] };
    const [configuration] = webhookConfigurations("traffic-target", podLabelWebhook(), options);
    await apply(JSON.stringify(configuration));

    let count = 0;
    async function expectLabelledAtAdmission() {
      const created = await live.cluster.create(
        Pod,
        parse(pod({ namespace: "older" }).replace("api-1", `new-${++count}`)),
      );
      expect(created.metadata.labels).toEqual({ "access.smi-spec.io/service-account": "api" });
    }
    await eventually(expectLabelledAtAdmission);
    writeFileSync(join(cwd, "tls.pem"), newPair());
    while (!server.stderr.includes("certificate renewed")) await expectLabelledAtAdmission();
    await Promise.all(Array.from({ length: 4 }, expectLabelledAtAdmission));

    await remove(JSON.stringify(configuration));
    expect(await server.stop()).toBe(0);
  });

  let dev;

  test("with dev --cluster, a TrafficTarget yields its policy and labels its Pods", async () => {
    dev = await start(["dev", "--cluster"], { env });
    await dev.says(/traffic-target: watching/);
    await create("shop");
    await becomes("shop", [policySpec()]);
    await eventually(async () => expect(await labelOf("shop")).toBe("api"));
  });

  test("a policy that is edited, given a rule or deleted comes back", async () => {
    const name = { namespace: "shop", name: "smi-api" };
    for (const spec of [{ selector: { matchLabels: { app: "other" } } }, { rules: [...policySpec().rules, {}] }]) {
      await live.cluster.patch(AuthorizationPolicy, name, { spec });
      await becomes("shop", [policySpec()]);
    }
    await live.cluster.delete(AuthorizationPolicy, name);
    await becomes("shop", [policySpec()]);
  });

  test("narrowing or deleting the HTTPRouteGroup revokes the grant", async () => {
    await apply(group({ methods: "GET" }));
    await becomes("shop", [policySpec({ methods: ["GET"] })]);
    await remove(group());
    await becomes("shop", [{ ...policySpec(), rules: undefined }]);
  });

  test("a user's own policy of the same name is untouched", async () => {
    const own = await live.cluster.create(AuthorizationPolicy, {
      apiVersion: "security.istio.io/v1",
      kind: "AuthorizationPolicy",
      metadata: { namespace: "default", name: "smi-api" },
      spec: { action: "DENY", rules: [{}] },
    });
    await apply(group({ namespace: "default" }), target({ namespace: "default" }));
    await becomes("default", [own.spec, policySpec({ namespace: "default" })]);
    expect((await policies("default"))[0]).toEqual(own);
  });

  test("while the API server is down a ping gets 503, and dev --cluster then picks up again", async () => {
    await live.stopApiServer();
    expect((await fetch(`${dev.url}/traffic-target`, toHttp(pingEvent()))).status).toBe(503);
    await live.startApiServer();
    await apply(group());
    await becomes("shop", [policySpec()]);
    expect(await dev.stop()).toBe(0);
  });
});
