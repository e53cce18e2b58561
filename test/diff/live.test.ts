import { beforeAll, expect, test } from "bun:test";
import {
  authPolicy,
  deployment,
  gateway,
  grant,
  httpRoute,
  namespace,
  object,
  policy,
  prefix,
  service,
  stream,
} from "../explain/support.ts";
import { folderWith, meshwright } from "../support/cli.ts";
import { liveSuite } from "../support/live.ts";

const orders = (...methods) => grant("api", "api", ["web"], [{ pathRegex: "/orders/.*", methods }]);
const site = (...paths) =>
  httpRoute(
    "site",
    ["a.example"],
    paths.map((path) => prefix(path)),
    { backend: "site" },
  );
const istio = {
  ...object("gateway.networking.k8s.io/v1", "GatewayClass", "istio", { controllerName: "istio.io/gateway-controller" }),
  metadata: { name: "istio" },
};
const STORED = [
  namespace("shop"),
  deployment("api"),
  service("site"),
  ...orders("GET"),
  istio,
  gateway(),
  site("/admin", "/shop"),
  authPolicy("staff", "site"),
];

const reader = [
  {
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "ClusterRole",
    metadata: { name: "reader" },
    rules: [{ apiGroups: ["*"], resources: ["*"], verbs: ["get", "list"] }],
  },
  {
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "ClusterRoleBinding",
    metadata: { name: "reader" },
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "reader" },
    subjects: [{ kind: "ServiceAccount", namespace: "shop", name: "reader" }],
  },
];

liveSuite(
  "explain and diff on a real API server",
  { crds: ["istio", "smi", "gateway-api", "kuadrant", "authorino"], only: "project" },
  (live) => {
    /** Every command runs as an account that cannot write. */
    const env = {};
    const run = async (args, objects = []) => {
      const { code, stdout, stderr } = await meshwright([...args, "-o", "json"], {
        env,
        cwd: folderWith({ "in.yaml": stream(objects) }),
      });
      expect(code, stderr).toBe(0);
      return JSON.parse(stdout);
    };
    const summaries = async (...objects) =>
      (await run(["diff", "-f", "in.yaml"], objects.flat())).access.map(({ summary }) => summary);

    beforeAll(async () => {
      await live.kubectl(["apply", "-f", "-"], stream(STORED, reader));
      const status = { parents: [{ parentRef: { name: "edge" }, conditions: [{ type: "Accepted", status: "True" }] }] };
      await live.kubectl([
        "patch",
        "httproute",
        "site",
        "-n",
        "shop",
        "--subresource=status",
        "--type=merge",
        "-p",
        JSON.stringify({ status }),
      ]);
      expect((await meshwright(["sync"], { env: { KUBECONFIG: live.kubeconfig } })).code).toBe(0);
      env.KUBECONFIG = await live.kubeconfigFor("shop", "reader");
    }, 180_000);

    test("explain follows requests through what the cluster holds", async () => {
      const inside = await run(
        "explain --from shop/web --to shop/api --port 80 --method GET --path /orders/1".split(" "),
      );
      expect(inside).toMatchObject({ verdict: "allow", summary: "granted by TrafficTarget shop/api" });
      expect((await run(["explain", "--url", "http://a.example/admin"])).verdict).toBe("external");
    });

    test("the files that were applied change nothing, despite the server's defaults", async () => {
      expect(await run(["diff", "-f", "in.yaml"], STORED)).toEqual({ objects: [], access: [] });
    });

    test("files are laid over the cluster, whose other objects stay", async () => {
      const narrowed = authPolicy("staff", "site", { routeSelectors: [{ matches: [prefix("/shop")] }] });
      expect(await summaries(orders("GET", "DELETE")[1], narrowed)).toEqual([
        "a.example/admin is no longer authenticated",
        "shop/web may now DELETE /orders/* on shop/api",
      ]);
    });

    test("a new rule of an accepted route is protected by the policy in the cluster", async () => {
      expect(await summaries(site("/admin", "/shop", "/new"))).toEqual([
        "a.example/new is now reachable, after authentication",
      ]);
    });

    test("a stored policy is older than a new rival, whatever their names", async () => {
      const rival = authPolicy("aaa", "site", { rules: { authentication: { all: { anonymous: {} } } } });
      const { stdout } = await meshwright(["diff", "-f", "-", "-o", "json"], { env, stdin: stream(rival) });
      expect(JSON.parse(stdout)).toMatchObject({ objects: [{ object: "AuthPolicy shop/aaa" }], access: [] });
    });

    test("a field that the file no longer has is taken as removed", async () => {
      const denying = (operation) => policy("lab/deny", { action: "DENY", rules: [{ to: [{ operation }] }] });
      await live.kubectl(["apply", "-f", "-"], stream(namespace("lab"), denying({ ports: ["1"] })));
      expect(await summaries(policy("lab/deny", { action: "DENY" }))).toEqual([
        "anyone may now reach any other workload in lab, port 1",
      ]);
    });

    test("a list that is forbidden is an error, never an empty one", async () => {
      const { code, stdout } = await meshwright(["explain", "--url", "http://a.example"], {
        env: { KUBECONFIG: await live.kubeconfigFor("shop", "nobody") },
      });
      expect([code, stdout]).toEqual([1, ""]);
    });
  },
);
