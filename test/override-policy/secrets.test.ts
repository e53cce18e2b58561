/** A marker in a Secret's data, in credentials and in answers must come out in no message, log or Event. */
import { expect, setDefaultTimeout, test } from "bun:test";
import { ApiError, UnreachableError } from "../../shared/cluster/errors.ts";
import { post, reviewOf } from "../admission/support.ts";
import {
  add,
  condition,
  cop,
  copy,
  current,
  cvp,
  MUTATE,
  mockService,
  OPT_IN,
  op,
  VALIDATE,
  webhooksOfThisFile,
} from "./support.ts";

setDefaultTimeout(120_000);
const open = webhooksOfThisFile();
const MARKER = "marker7c1e";
const metadata = { namespace: "shop", name: "db", labels: OPT_IN };
const secret = { apiVersion: "v1", kind: "Secret", metadata, data: { key: MARKER } };

function expectNoMarker(...outputs: unknown[]): void {
  const text = JSON.stringify(outputs);
  for (const form of [MARKER, btoa(`${MARKER}:${MARKER}`)]) expect(text).not.toContain(form);
}

test("no rule that fails on a Secret quotes it, its credentials or an answer", async () => {
  await using service = mockService(({ url }) => {
    if (url.includes("/text")) return new Response(`{${MARKER}`);
    if (url.includes("/map")) return Response.json({ a: { MARKER }, token: MARKER });
    if (url.includes("/moved")) return Response.redirect(`${service.origin}/${MARKER}`);
    return Response.json({ MARKER }, { status: 401, statusText: MARKER });
  });
  const { origin } = service;
  const login = (path) => ({ authUrl: `${origin}/${path}`, username: MARKER, password: MARKER });
  const http = (path, auth = { staticToken: MARKER }) => {
    const fields = {
      url: `${origin}/${path}/{{data.key}}`,
      params: { a: "{{data.key}}" },
      header: { Key: MARKER },
      auth,
    };
    return copy({ from: "http", path: "body.a", http: fields });
  };
  const k8s = (fields) => ({
    from: "k8s",
    path: "a",
    k8s: { apiVersion: "v1", kind: "ConfigMap", name: "{{data.key}}", ...fields },
  });
  const cue = (body) => ({
    cue: `import "strconv"\nobject: _\nkey: object.data.key\nnumber: strconv.Atoi("1")\n${body}`,
  });
  const overrides = [
    add("/data/key/a", MARKER),
    copy(current("data")),
    copy(k8s({ namespace: "{{data.key}}" })),
    ...["text", "map", "moved", "refused"].map((path) => http(path)),
    ...["text", "map", "refused"].map((path) => http("refused", login(path))),
    http("map", { staticToken: `${MARKER}\n` }),
    cue('patches: [{op: "add", path: "/a", value: key & "other"}]'),
    cue('patches: [{op: "add", path: "/a", value: strconv.Atoi(key)}]'),
    cue('patches: [{op: "add", path: "/a", value: object[key]}]'),
    cue('patches: [{op: key, path: "/a"}]'),
    cue('patches: [{op: "add", path: key}]'),
    cue('patches: [{op: "test", path: "/\\(key)", value: key}]'),
    cue(`processing: http: {method: "GET", url: "${origin}/text/\\(key)"}\npatches: []`),
  ];
  const validations = [
    condition({ cond: "Equal", dataRef: current("data.key"), value: { integer: 1 } }),
    condition({ cond: "In", dataRef: current("data.key"), valueRef: current("data.key") }),
    condition({ cond: "Exist", dataRef: k8s({}) }),
    cue("validate: valid: key"),
  ];

  const webhooks = open([secret], {
    ...service.env,
    MESHWRIGHT_HTTP_ALLOW_NAMESPACES: "shop",
    MESHWRIGHT_ADMIT_EXISTING: "v1/Secret",
    MESHWRIGHT_LOG_LEVEL: "debug",
  });
  for (const policy of [...overrides.map((rule) => op("p", [rule])), ...validations.map((rule) => cvp("p", [rule]))]) {
    await webhooks.apply(policy);
    const response = await webhooks[policy.spec.overrideRules ? "mutate" : "validate"](secret);
    expect(response.status?.code, JSON.stringify(policy)).toBe(500);
    await webhooks.settle();
    expectNoMarker(response, webhooks.logs, await webhooks.findings());
    await webhooks.delete(policy);
  }
  expect((await webhooks.findings()).map(({ reason }) => reason)).toContain("AdmissionDenied");
});

test.each([
  [new ApiError(403, "Forbidden", `configmaps "${MARKER}" is forbidden`)],
  [new UnreachableError(`GET /configmaps/${MARKER} failed`)],
])("a failed read is our failure, and does not quote the name that it asked for", async (error) => {
  const k8s = { apiVersion: "v1", kind: "ConfigMap", name: "{{data.key}}" };
  const webhooks = open([cop("p", [copy({ from: "k8s", path: "a", k8s })])]);
  webhooks.interceptor = ({ verb }, proceed) => (verb === "get" ? Promise.reject(error) : proceed());
  const answer = await post(webhooks.app, MUTATE, reviewOf(secret));
  expect(answer.status).toBe(500);
  expect(webhooks.logs).toMatchObject([
    { problem: expect.stringContaining("a referenced ConfigMap could not be read") },
  ]);
  expectNoMarker(await answer.text(), webhooks.logs);
});

test.each([
  [{ url: `http://${MARKER}:${MARKER}@127.0.0.1/` }],
  [{ url: `http://127.0.0.1/?key=${MARKER}` }],
  [{ url: `${MARKER}` }],
  [{ header: { Authorization: `${MARKER}\n`, [`${MARKER} `]: "" } }],
  [{ auth: { password: [MARKER] } }],
  [{ auth: { authUrl: `http://127.0.0.1/${MARKER}`, password: MARKER, token: MARKER, expireDuration: MARKER } }],
])("a refused policy's credentials are not quoted: %j", async (fields) => {
  const webhooks = open();
  const policy = op("p", [copy({ from: "http", path: "body.a", http: { url: "http://127.0.0.1/", ...fields } })]);
  const { response } = await (await post(webhooks.app, VALIDATE, reviewOf(policy))).json();
  expect(response.allowed).toBe(false);
  expectNoMarker(response, webhooks.logs);
});
