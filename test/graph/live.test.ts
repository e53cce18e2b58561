import { beforeAll, expect, test } from "bun:test";
import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { eventually, meshwright, servers } from "../support/cli.ts";
import { liveSuite } from "../support/live.ts";
import { namespace, service, stream, target, tcpRoute } from "./manifests.ts";

liveSuite("the graph of a real API server", { crds: ["istio", "smi"], only: "project" }, (live) => {
  const start = servers();
  const env = { KUBECONFIG: live.kubeconfig };
  const apply = (...objects) => live.kubectl(["apply", "-f", "-"], stream(objects));
  const grant = target("shop/db", ["shop/api"], { kind: "TCPRoute", name: "postgres" });
  beforeAll(() => apply(namespace("shop"), ...service("shop/db"), tcpRoute("shop/postgres", 5432), grant), 120_000);

  test("graph draws what is in force rather than what would be, with findings, and writes nothing", async () => {
    const { code, stdout, stderr } = await meshwright(["graph", "-o", "mermaid"], { env });
    expect(code).toBe(0);
    expect(stdout).toContain('<b>db</b> <b>(unprotected)</b><br>TrafficTarget db <b>(warning)</b>")');
    expect(stdout).not.toContain("-->");
    expect(stderr).toMatch(/^warning: TrafficTarget shop\/db: .*\[DefaultAllow\]\n$/);
    expect((await live.cluster.list(AuthorizationPolicy)).items).toEqual([]);
    expect(
      await live.kubectl(["get", "events", "--all-namespaces", "-l", "meshwright.io/reconciler", "-o", "name"]),
    ).toBe("");
  });

  test("graph draws nothing of a cluster that it may not read", async () => {
    const outcome = await meshwright(["graph"], { env: { KUBECONFIG: await live.kubeconfigFor("default", "nobody") } });
    expect(outcome).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("forbidden") });
  });

  test("the page says so when the cluster may not be read, and draws no graph", async () => {
    const dev = await start(["dev", "--cluster"], {
      env: { KUBECONFIG: await live.kubeconfigFor("default", "nobody") },
    });
    const page = await (await fetch(dev.url)).text();
    expect(page).toMatch(/The objects cannot be read.*forbidden/);
    expect(page).not.toContain("data-card");
    await dev.stop();
  });

  test("the page of dev --cluster follows the cluster, and lists its events", async () => {
    const dev = await start(["dev", "--cluster"], { env });
    const shows = (...texts) =>
      eventually(async () => {
        const page = await (await fetch(`${dev.url}/?from=shop/api&to=shop/db&port=6432`)).text();
        expect(texts.filter((text) => !page.includes(text))).toEqual([]);
      });
    await shows("<strong>deny</strong>", ">:5432<", "Generated: AuthorizationPolicy shop/smi-db", "object written");
    await apply(tcpRoute("shop/postgres", 6432));
    await shows("<strong>allow</strong>", ">:6432<", "traffic-target: update of TCPRoute shop/postgres");
    expect(await dev.stop()).toBe(0);
  });
});
