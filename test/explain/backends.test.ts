import { expect, test } from "bun:test";
import { edited, running } from "../diff/support.ts";
import {
  ask,
  deployment,
  gateway,
  httpRoute,
  modelOfObjects,
  object,
  policy,
  prefix,
  route,
  selecting,
  service,
  to,
} from "./support.ts";

const api = deployment("api");
const site = [gateway(), httpRoute("site", ["a.example"], [prefix("/")], { backend: "api" })];
const onlyPort = (port) => policy("own", { ...selecting("api"), rules: [to({ ports: [port] })] });
const twoProtocols = [{ name: "quic", port: 80, protocol: "UDP", targetPort: 9 }, ...service("api").spec.ports];
const proxied = running(api, { ports: [] }, { initContainers: [{ ports: [{ name: "web", containerPort: 8443 }] }] });
const unweighted = route("site", {
  host: "a.example",
  alternateBackends: [{ kind: "Service", name: "old", weight: 0 }],
});

test.each([
  [
    "a UDP port of the same number",
    "allow",
    [site, api, edited(service("api"), { ports: twoProtocols }), onlyPort("8080")],
  ],
  ["a port that an init container names", "allow", [site, proxied, service("api", "web"), onlyPort("8443")]],
  [
    "an alias, whose selector means nothing",
    "allow",
    [site, api, edited(service("api"), { type: "ExternalName", externalName: "b.test" }), onlyPort("1")],
  ],
  ["a Route's backend of weight 0", "deny", [unweighted, api, service("api"), onlyPort("1")]],
  [
    "a misspelt refusal of a sidecar, which the injector ignores",
    "deny",
    [
      site,
      deployment("api", "api", { app: "api" }, { "sidecar.istio.io/inject": "False" }),
      service("api"),
      onlyPort("1"),
    ],
  ],
])("with %s, the verdict is %s", async (_, verdict, objects) => {
  expect(ask(await modelOfObjects(objects.flat()), { url: "http://a.example/" }).verdict).toBe(verdict);
});

test.each([
  object("networking.k8s.io/v1", "Ingress", "site", { rules: [{ host: "a.example" }] }),
  object("networking.istio.io/v1", "VirtualService", "site", { hosts: ["*.example"], gateways: ["edge"] }),
])("a host that only a $kind serves is not called closed", async (door) => {
  const model = await modelOfObjects(door);
  expect(["a.example", "b.test"].map((host) => ask(model, { url: `http://${host}/` }).verdict)).toEqual([
    "unknown",
    "deny",
  ]);
});

test("a header that a Route sets is not taken to be the caller's", async () => {
  const request = [{ name: "X-Role", action: { type: "Set", set: { value: "admin" } } }];
  const admins = policy("own", {
    ...selecting("api"),
    rules: [{ when: [{ key: "request.headers[x-role]", values: ["admin"] }] }],
  });
  const model = await modelOfObjects(
    api,
    service("api"),
    admins,
    route("site", { host: "a.example", httpHeaders: { actions: { request } } }),
  );
  expect(ask(model, { url: "http://a.example/" }).verdict).toBe("unknown");
});

test("pods that are known only by their Service's selector get a note", async () => {
  const { notes } = ask(await modelOfObjects(site, service("api")), { url: "http://a.example/" });
  expect(notes).toEqual([expect.stringContaining("No workload is known behind Service shop/api")]);
});
