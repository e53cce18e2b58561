import { describe, expect, test } from "bun:test";
import { configMap } from "../admission/support.ts";
import {
  condition,
  cop,
  copy,
  current,
  cvp,
  deletionOf,
  deployment,
  mockService,
  namespace,
  op,
  pod,
  updateOf,
  webhooksOfThisFile,
} from "./support.ts";

const open = webhooksOfThisFile();

/** The value that the reference gives, or the problem that it meets. */
async function read(valueRef, { policy = cop, object = pod(), stored = [], env = {}, request = {} } = {}) {
  const { status, patch } = await open([policy("p", [copy(valueRef)]), ...stored], env).mutate(object, request);
  if (status) return { problem: status.message.split("rule 0: ")[1] };
  return patch?.[0].value.copied ?? patch?.[0].value;
}

const problem = (text: string) => ({ problem: expect.stringContaining(text) });

test.each([
  ["/spec/containers/0/image", "web:1"],
  ["spec.containers[0].image", "web:1"],
  ["/metadata/labels/a.io~1b", "c"],
  ['metadata.labels."a.io/b"', "c"],
  ['metadata.labels["a.io/b"]', "c"],
  ["spec.containers[1].image", undefined],
  ["spec.containers.length", undefined],
  ["spec.constructor.name", undefined],
  ["spec.containers", problem("leads to a list")],
])("the path %s gives %j", async (path, expected) => {
  expect(await read(current(path), { object: pod({}, { labels: { "a.io/b": "c" } }) })).toEqual(expected);
});

test("current is the object as patched so far, and old exists on UPDATE alone", async () => {
  const rename = { plaintext: [{ op: "replace", path: "/spec/containers/0/image", value: "web:2" }] };
  const webhooks = open([cop("p", [rename, copy(current("spec.containers[0].image"))])]);
  expect((await webhooks.overridden(pod())).metadata.annotations).toEqual({ copied: "web:2" });

  const old = { from: "old", path: "spec.zone" };
  expect(await read(old, { request: updateOf(pod({ zone: "a" })) })).toBe("a");
  const validating = open([cvp("p", [condition({ cond: "Exist", dataRef: old })])]);
  expect((await validating.validate(pod(), deletionOf(pod({ zone: "a" })))).allowed).toBe(true);
});

describe("owner", () => {
  const owner = { from: "owner", path: "spec.replicas" };
  const ownedBy = (...owners) => pod({}, { ownerReferences: owners });
  const web = { apiVersion: "apps/v1", kind: "Deployment", name: "web", uid: "another" };

  test("is the first one listed, whatever its uid, in overrides and in conditions", async () => {
    const object = ownedBy(web, { ...web, name: "other", controller: true });
    expect(await read(owner, { policy: op, object, stored: [deployment()] })).toBe("3");
    const webhooks = open([deployment(), cvp("p", [condition({ cond: "Gt", dataRef: owner, value: { integer: 2 } })])]);
    expect((await webhooks.validate(object)).status.code).toBe(403);
  });

  test.each([
    [pod(), "the object has no owner"],
    [ownedBy(web), "the Deployment that it refers to does not exist"],
  ])("when missing is a warning in an override, and an error in a validation", async (object, why) => {
    const webhooks = open([cop("p", [copy(owner)]), cvp("v", [condition({ cond: "Exist", dataRef: owner })])]);
    expect(await webhooks.mutate(object)).toMatchObject({
      allowed: true,
      warnings: [`ClusterOverridePolicy p, rule 0: copied is not set, because ${why}`],
    });
    expect((await webhooks.validate(object)).status).toMatchObject({
      code: 500,
      message: `ClusterValidatePolicy v, rule 0: ${why}`,
    });
  });

  test("cannot be forged to read a Secret, or another tenant's Namespace", async () => {
    const forged = (kind) => ({ policy: op, object: ownedBy({ apiVersion: "v1", kind, name: "bank" }) });
    expect(await read(owner, forged("Secret"))).toEqual(problem("policies may read only"));
    expect(await read(owner, forged("Namespace"))).toEqual(problem("only in its own namespace"));
  });
});

describe("k8s", () => {
  const maps = [
    ["shop", "z"],
    ["shop", "web"],
    ["bank", "web"],
  ].map(([namespace, name]) => configMap({ namespace, name, labels: { app: "web" } }, { id: `${namespace}/${name}` }));
  const stored = [...maps, ...["bank", "shop"].map((name) => ({ ...namespace(name), data: { id: name } }))];
  const object = pod(
    { home: "bank", empty: "", up: "../secrets/x", inject: "web),!x,app in (web", count: 1 },
    { labels: { app: "web" } },
  );
  const byLabel = (app) => ({ labelSelector: { matchLabels: { app } } });

  test.each([
    ["a name, in the object's namespace", cop, { name: "{{metadata.name}}" }, "shop/web"],
    ["a name in another namespace", cop, { name: "web", namespace: "{{ spec.home }}" }, "bank/web"],
    ["labels, everywhere for a cluster policy", cop, byLabel("{{metadata.labels.app}}"), "bank/web"],
    ["labels, at home for a namespaced policy", op, byLabel("web"), "shop/web"],
    ["labels that nothing has", cop, byLabel("db"), undefined],
    ["an absent placeholder", cop, { name: "{{spec.absent}}" }, undefined],
    ["a namespace that turns out empty", cop, { ...byLabel("web"), namespace: "{{spec.empty}}" }, undefined],
    ["a name that is a path", cop, { name: "{{spec.up}}" }, undefined],
    ["a label value that is selector syntax", cop, byLabel("{{spec.inject}}"), undefined],
    ["a placeholder that is no string", cop, { name: "{{spec.count}}" }, problem("{{spec.count}} is a number")],
    ["its own Namespace", op, { kind: "Namespace", name: "{{metadata.namespace}}" }, "shop"],
    ["any Namespace, which is its own", op, { kind: "Namespace", labelSelector: {} }, "shop"],
    ["another Namespace", op, { kind: "Namespace", name: "{{spec.home}}" }, problem("its own namespace")],
    ["a name, led abroad", op, { name: "web", namespace: "{{spec.home}}" }, problem("its own namespace")],
    ["labels, led abroad", op, { ...byLabel("web"), namespace: "{{spec.home}}" }, problem("its own namespace")],
    ["a Secret, in a stored policy", cop, { kind: "Secret", name: "web" }, problem("policies may read only")],
  ])("%s", async (_, policy, fields, expected) => {
    const k8s = { apiVersion: "v1", kind: "ConfigMap", ...fields };
    expect(await read({ from: "k8s", path: "data.id", k8s }, { policy, object, stored })).toEqual(expected);
  });

  test("the operator can allow more kinds, but never Secrets", async () => {
    const service = { ...maps[1], kind: "Service" };
    const reference = { from: "k8s", path: "data.id", k8s: { apiVersion: "v1", kind: "Service", name: "web" } };
    expect(await read(reference, { stored: [service], env: { MESHWRIGHT_REFERENCE_KINDS: "v1/Service" } })).toBe(
      "shop/web",
    );
    expect(() => open([], { MESHWRIGHT_REFERENCE_KINDS: "v1/Secret" })).toThrow("may never read Secrets");
  });
});

describe("http", () => {
  const zone = () => Response.json({ zone: "a" }, { headers: { "x-zone": "b" } });
  const http = (fields, path = "body.zone") => ({ from: "http", path, http: fields });

  test("placeholders are filled and encoded in the URL and its sorted params, and nowhere else", async () => {
    await using service = mockService(zone);
    const reference = http({
      url: `${service.origin}/{{metadata.namespace}}-{{metadata.name}}/{{spec.odd}}?v=1`,
      method: "POST",
      params: { pod: "{{metadata.name}}", a: "x y" },
      header: { "X-Name": "{{metadata.name}}" },
      body: { name: "{{metadata.name}}" },
      auth: { staticToken: "t" },
    });
    expect(await read(reference, { env: service.env, object: pod({ odd: "a/b?c#{{kind}}" }) })).toBe("a");
    expect(service.requests).toMatchObject([
      {
        method: "POST",
        path: "/shop-web/a%2Fb%3Fc%23%7B%7Bkind%7D%7D?v=1&a=x+y&pod=web",
        headers: { "x-name": "{{metadata.name}}", authorization: "Bearer t", "content-type": "application/json" },
        body: '{"name":"{{metadata.name}}"}',
      },
    ]);
  });

  test("headers are lists under their canonical names", async () => {
    await using service = mockService(zone);
    expect(await read(http({ url: service.origin }, "/header/X-Zone/0"), service)).toBe("b");
  });

  test("a 503 with a JSON body denies", async () => {
    await using service = mockService(() => Response.json({ reject: false }, { status: 503 }));
    const fields = { cond: "Equal", dataRef: http({ url: service.origin }, "body.reject"), value: { boolean: true } };
    const { status } = await open([cvp("p", [condition(fields)])], service.env).validate(pod());
    expect(status).toMatchObject({ code: 500, message: expect.stringContaining("503") });
  });

  test("no call is made for an absent placeholder, a climbing one, or an origin or namespace that is not allowed", async () => {
    await using service = mockService(zone);
    const { origin, env } = service;
    expect(await read(http({ url: `${origin}/{{spec.absent}}` }), { env })).toBeUndefined();
    expect(await read(http({ url: `${origin}/a/{{spec.up}}/b` }), { env, object: pod({ up: ".." }) })).toEqual(
      problem(".."),
    );
    expect(await read(http({ url: `${origin}{{spec.port}}` }), { env, object: pod({ port: "" }) })).toEqual(
      problem("placeholder"),
    );
    expect(await read(http({ url: origin }))).toEqual(problem("MESHWRIGHT_HTTP_ALLOW"));
    expect(await read(http({ url: origin }), { env, policy: op })).toEqual(problem("MESHWRIGHT_HTTP_ALLOW_NAMESPACES"));
    expect(service.requests).toEqual([]);
    expect(
      await read(http({ url: origin }), { env: { ...env, MESHWRIGHT_HTTP_ALLOW_NAMESPACES: "shop" }, policy: op }),
    ).toBe("a");
  });
});
