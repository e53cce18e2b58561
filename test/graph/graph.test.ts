import { describe, expect, setDefaultTimeout, test } from "bun:test";
import { narrow, overview } from "../../cli/graph/narrow.ts";
import { defineKind } from "../../shared/cluster/kind.ts";
import { ownerReference } from "../../shared/cluster/ownership.ts";
import { EnvoyFilter } from "../../shared/desired/envoy-filter.ts";
import { Gateway } from "../../shared/mesh/routing/kinds.ts";
import { ensure } from "../../shared/reconcile/plan.ts";
import { CLI_TIMEOUT_MS } from "../support/cli.ts";
import { authPolicy, gateway, httpRoute, istioPolicy, object, service, target, tcpRoute } from "./manifests.ts";
import { marketplace } from "./marketplace.ts";
import { arrowsOf, draw, example, graphOfFiles, marksOf, rowsOf } from "./support.ts";

setDefaultTimeout(CLI_TIMEOUT_MS);

const tcp = { kind: "TCPRoute", name: "tcp" };
const edge = gateway("infra/edge", "*.example.com");
const toApi = httpRoute("shop/api", "infra/edge", "api.example.com", ["api"]);
const onApi = (name, spec) => istioPolicy(`shop/${name}`, { selector: { matchLabels: { app: "api" } }, ...spec });

describe("arrows", () => {
  test("lead from a gateway through its routes to accounts, and from callers to what they are granted", async () => {
    expect(arrowsOf(await graphOfFiles([example("graph")]))).toEqual([
      "Gateway infra/edge -> HTTPRoute office/admin",
      "Gateway infra/edge -> HTTPRoute shop/api",
      "HTTPRoute office/admin -> ServiceAccount office/admin",
      "HTTPRoute shop/api -> ServiceAccount shop/api: GET POST",
      "ServiceAccount shop/api -> ServiceAccount shop/db: :5432",
    ]);
  });

  test("come from users' own ALLOW rules too, and from no other action", async () => {
    const from = (source, operation) => ({ from: [{ source }], to: operation && [{ operation }] });
    const graph = await draw([
      ...service("shop/api"),
      onApi("own", {
        rules: [
          from({ principals: ["cluster.local/ns/shop/sa/web", "other.org/ns/shop/sa/web"] }, { methods: ["GET"] }),
          from({ serviceAccounts: ["job"] }, { notMethods: ["DELETE"] }),
          from({ namespaces: ["ops"] }),
          from({ notNamespaces: ["guests"] }, { ports: ["9090"] }),
          { to: [{ operation: { paths: ["/healthz"] } }] },
        ],
      }),
      onApi("ban", { action: "DENY", rules: [from({ principals: ["cluster.local/ns/shop/sa/banned"] })] }),
    ]);
    expect(arrowsOf(graph)).toEqual([
      "Callers all in ops -> ServiceAccount shop/api: all",
      "Callers anyone -> ServiceAccount shop/api: /healthz",
      "Callers other.org/ns/shop/sa/web -> ServiceAccount shop/api: GET",
      "Callers some -> ServiceAccount shop/api: :9090",
      "ServiceAccount shop/job -> ServiceAccount shop/api: some",
      "ServiceAccount shop/web -> ServiceAccount shop/api: GET",
    ]);
    expect(rowsOf(graph, "ServiceAccount shop/api")).toEqual([
      "AuthorizationPolicy shop/ban",
      "AuthorizationPolicy shop/own",
    ]);
  });

  test("are broken where no gateway takes a route, and where a backend does not let the gateway in", async () => {
    const graph = await draw([
      edge,
      toApi,
      httpRoute("shop/astray", "infra/edge", "api.elsewhere.org", []),
      ...service("shop/api"),
      tcpRoute("shop/tcp", 8080),
      target("shop/api", ["shop/web"], tcp),
    ]);
    expect(arrowsOf(graph).filter((arrow) => arrow.includes("-x"))).toEqual([
      "Gateway infra/edge -x HTTPRoute shop/astray: not attached",
      "HTTPRoute shop/api -x ServiceAccount shop/api: not granted",
    ]);
  });

  test("are not broken where the gateway, or the identity that it calls with, is not known", async () => {
    const backend = [toApi, ...service("shop/api"), tcpRoute("shop/tcp", 8080)];
    const granted = [...backend, target("shop/api", ["infra/edge-istio"], tcp)];
    expect(arrowsOf(await draw(granted))).toEqual([
      "Gateway infra/edge -> HTTPRoute shop/api: ?",
      "HTTPRoute shop/api -> ServiceAccount shop/api",
      "ServiceAccount infra/edge-istio -> ServiceAccount shop/api: :8080",
    ]);
    const addresses = [{ type: "Hostname", value: "ingress.infra.svc.cluster.local" }];
    for (const gateways of [[{ ...edge, spec: { ...edge.spec, addresses } }], [edge, ...service("infra/edge-istio")]]) {
      expect(arrowsOf(await draw([...gateways, ...granted]))).toContain(
        "HTTPRoute shop/api -> ServiceAccount shop/api",
      );
    }
  });

  test("are broken where a DENY rule refuses the caller whatever it sends, and only there", async () => {
    const from = (...names) => [{ source: { principals: names.map((name) => `cluster.local/ns/${name}`) } }];
    const graph = await draw([
      edge,
      toApi,
      ...service("shop/api"),
      tcpRoute("shop/tcp", 8080),
      target(
        "shop/api",
        ["infra/edge-istio", "guests/any", "shop/banned", "shop/reader", "shop/local", "shop/near"],
        tcp,
      ),
      onApi("ban", {
        action: "DENY",
        rules: [
          { from: [...from("shop/sa/banned", "infra/sa/edge-istio"), { source: { namespaces: ["guests"] } }] },
          { from: from("shop/sa/reader"), to: [{ operation: { notMethods: ["GET"] } }] },
          { from: from("shop/sa/local"), to: [{ operation: { notPorts: ["8080"] } }] },
          { from: from("shop/sa/near"), when: [{ key: "source.ip", notValues: ["10.0.0.0/8"] }] },
        ],
      }),
    ]);
    expect(arrowsOf(graph).slice(1)).toEqual([
      "HTTPRoute shop/api -x ServiceAccount shop/api: refused",
      "ServiceAccount guests/any -x ServiceAccount shop/api: refused",
      "ServiceAccount shop/banned -x ServiceAccount shop/api: refused",
      "ServiceAccount shop/local -> ServiceAccount shop/api: :8080",
      "ServiceAccount shop/near -> ServiceAccount shop/api: :8080",
      "ServiceAccount shop/reader -> ServiceAccount shop/api: :8080",
    ]);
  });

  test("stay whole where a DENY rule misses one of the account's workloads", async () => {
    const [api] = service("shop/api");
    const template = { ...api.spec.template, metadata: { labels: { app: "canary" } } };
    const graph = await draw([
      api,
      object("apps/v1", "Deployment", "shop/canary", { selector: { matchLabels: { app: "canary" } }, template }),
      tcpRoute("shop/tcp", 8080),
      target("shop/api", ["shop/web"], tcp),
      onApi("ban", { action: "DENY", rules: [{}] }),
    ]);
    expect(arrowsOf(graph)).toEqual(["ServiceAccount shop/web -> ServiceAccount shop/api: :8080"]);
  });

  test("give way to a line of text when an account may call itself", async () => {
    const graph = await draw([...service("shop/db"), tcpRoute("shop/tcp", 7000), target("shop/db", ["shop/db"], tcp)]);
    expect(graph).toMatchObject({ arrows: [], cards: [{ detail: "may call itself: :7000" }] });
  });
});

describe("policies", () => {
  test("are on the card of what they protect, above what they generate", async () => {
    const graph = await graphOfFiles(["auth-policy", "route", "traffic-target"].map(example));
    expect(rowsOf(graph, "Gateway infra/edge")).toEqual([
      "  AuthorizationPolicy infra/guard-edge",
      "  AuthorizationPolicy infra/guard-edge-deny",
      "  EnvoyFilter infra/guard-edge",
      "AuthPolicy infra/staff",
      "  AuthConfig infra/ap-infra-staff",
      expect.stringContaining("  EnvoyFilter infra/guard-edge-reports-"),
    ]);
    expect(rowsOf(graph, "ServiceAccount shop/cart")).toEqual([
      "TrafficTarget shop/cart",
      "  AuthorizationPolicy shop/smi-cart",
    ]);
    expect(rowsOf(graph, "Namespace shop")).toEqual(["  AuthorizationPolicy shop/smi.default-deny"]);
    expect(rowsOf(graph, "Route library/loans")).toEqual([
      "  AuthorizationPolicy library/loans",
      "  EnvoyFilter library/kuadrant-ratelimit-http-filter",
      "  EnvoyFilter library/route-loans",
      "RateLimitPolicy library/fair-use",
    ]);
    expect(marksOf(graph)).toEqual({});
  });

  test("of a whole namespace are drawn once, and those that select nothing known get a card for those pods", async () => {
    const graph = await draw([...service("shop/web"), istioPolicy("shop/closed", {}), onApi("idle", {})]);
    expect(graph.cards.map(({ id }) => [id, rowsOf(graph, id)])).toEqual([
      ["Namespace shop", ["AuthorizationPolicy shop/closed"]],
      ["Pods shop/api", ["AuthorizationPolicy shop/idle"]],
      ["ServiceAccount shop/web", []],
    ]);
  });

  test("of any function show their outputs, of any kind, by the marks on them", async () => {
    const Widget = defineKind({ group: "example.com", versions: ["v1"], kind: "Widget", plural: "widgets" });
    const filter = (name, metadata) =>
      object(
        "networking.istio.io/v1alpha3",
        "EnvoyFilter",
        `infra/${name}`,
        {},
        { annotations: { by: "us" }, ...metadata },
      );
    const onGateway = { labels: { gateway: "edge", "gateway-namespace": "infra" } };
    const reconciler = {
      name: "widgets",
      scope: "cluster",
      watches: [{ kind: Widget, seeds: true }, { kind: Gateway }],
      owns: [{ kind: EnvoyFilter, sourceOf: ({ metadata }) => metadata.annotations?.by }],
      observe: (reader) => reader.list(Widget),
      plan: ([widget]) => ({
        writes: [filter("owned", { ownerReferences: [ownerReference(widget)] }), filter("shared", onGateway)].map(
          (each) => ensure(each),
        ),
      }),
    };
    const input = [edge, object("example.com/v1", "Widget", "infra/one", {}), filter("theirs", { annotations: {} })];
    const graph = await draw(input, [() => ({ name: "widgets", reconcilers: [reconciler] })]);
    expect(graph.cards.map(({ id }) => [id, rowsOf(graph, id)])).toEqual([
      ["Gateway infra/edge", ["  EnvoyFilter infra/shared"]],
      ["Widget infra/one", ["  EnvoyFilter infra/owned"]],
    ]);
  });
});

describe("marks", () => {
  test("show what is unprotected, invalid or in conflict", async () => {
    const marked = Object.entries(marksOf(await draw(marketplace()))).filter(([, mark]) => mark !== "warning");
    expect(Object.fromEntries(marked)).toEqual({
      "AuthPolicy web/partners": "conflict",
      "TrafficTarget payments/vault": "invalid",
      "HTTPRoute people/login": "unprotected",
      "HTTPRoute shipping/tracking": "unprotected",
      "HTTPRoute web/shop": "unprotected",
      "ServiceAccount data/scheduler": "unprotected",
      "ServiceAccount web/images": "unprotected",
    });
  });

  test("reach a policy with no target, and objects that would not otherwise be drawn", async () => {
    const validateRules = [
      {
        targetOperations: ["CREATE"],
        template: {
          type: "condition",
          condition: { cond: "Exist", dataRef: { from: "current", path: "metadata.name" }, message: "not here" },
        },
      },
    ];
    const graph = await draw([
      authPolicy("shop/lost", "HTTPRoute", "gone"),
      tcpRoute("shop/tcp", "eighty"),
      target("shop/api", ["shop/web"], tcp),
      {
        ...object("policy.kcloudlabs.io/v1alpha1", "ClusterValidatePolicy", "/", {
          resourceSelectors: [{ apiVersion: "v1", kind: "ConfigMap" }],
          validateRules,
        }),
        metadata: { name: "none" },
      },
      object("v1", "ConfigMap", "shop/settings", undefined, {
        labels: { "kinitiras.kcloudlabs.io/webhook": "enabled" },
      }),
    ]);
    expect(marksOf(graph)).toMatchObject({
      "AuthPolicy shop/lost": "invalid",
      "TCPRoute shop/tcp": "invalid",
      "ConfigMap shop/settings": "denied",
    });
    expect(graph.cards).toContainEqual(
      expect.objectContaining({ id: "ClusterValidatePolicy none", detail: "on ConfigMap" }),
    );
  });
});

describe("narrowing", () => {
  const drawn = ({ cards }) => cards.map(({ id, context }) => (context ? `(${id})` : id));

  test("to a namespace keeps its cards, and their neighbours as context", async () => {
    expect(drawn(narrow(await graphOfFiles([example("graph")]), { namespace: "office" }))).toEqual([
      "(Gateway infra/edge)",
      "HTTPRoute office/admin",
      "ServiceAccount office/admin",
    ]);
  });

  test("to an object finds its card, and follows a route to its gateway", async () => {
    const graph = await graphOfFiles([example("graph")]);
    for (const focus of [
      "ServiceAccount/shop/api",
      "traffictarget/shop/api",
      "shop/smi-api",
      "HTTPRouteGroup/shop/orders",
    ]) {
      expect(drawn(narrow(graph, { focus }))).toEqual([
        "(Gateway infra/edge)",
        "(HTTPRoute shop/api)",
        "Namespace shop",
        "ServiceAccount shop/api",
        "(ServiceAccount shop/db)",
      ]);
    }
  });

  test("to an overview leaves one card for each namespace, with its marks", async () => {
    const whole = await graphOfFiles([example("graph")]);
    const graph = overview(whole, whole);
    expect(arrowsOf(graph)).toEqual(["Namespace infra -> Namespace office", "Namespace infra -> Namespace shop"]);
    expect(marksOf(graph)).toEqual({ "Namespace office": "unprotected" });
    expect(graph.cards.at(-1).detail).toBe("1 route, 2 accounts");
  });

  test("to a part's overview still counts and marks all of each namespace", async () => {
    const whole = await draw([edge, toApi, ...service("infra/logs")]);
    const graph = overview(narrow(whole, { namespace: "shop" }), whole);
    expect(graph.cards[0]).toMatchObject({ context: true, detail: "1 gateway, 1 account", marks: ["unprotected"] });
  });
});
