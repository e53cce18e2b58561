import { expect, test } from "bun:test";
import { webhookBuilder } from "../../shared/admission/builder.ts";
import { Denial } from "../../shared/admission/denial.ts";
import { Secret } from "../../shared/cluster/core-kinds.ts";
import { ApiError } from "../../shared/cluster/errors.ts";
import { apiServerEvent } from "../../shared/events/knative.ts";
import { Harness } from "../support/harness.ts";
import { rule, secret, secretRules } from "./rules.ts";
import { setLabel } from "./support.ts";

const env = { MESHWRIGHT_ADMIT_EXISTING: "v1/Secret", MESHWRIGHT_LOG_LEVEL: "debug" };

const running = (builder, more = {}) =>
  new Harness([() => ({ name: "hook", webhook: builder.build() })], { env: { ...env, ...more } });
const mutating = (mutator) => webhookBuilder().mutate(Secret, mutator);
const labelling = mutating(setLabel("team", "shop"));
const labelsOf = async (mesh, object) => (await mesh.get(object)).metadata.labels;

test("a rule made after its objects reaches them by its own event, and then nothing more is written", async () => {
  const mesh = new Harness([secretRules], { env });
  const secrets = await mesh.apply(secret({ name: "a" }), secret({ name: "b", namespace: "blog" }));
  await mesh.settle();
  expect(mesh.writes).toEqual([]);

  await mesh.apply(rule({ team: "shop" }));
  await mesh.settle();
  for (const object of secrets) expect(await labelsOf(mesh, object)).toEqual({ team: "shop" });
  expect(mesh.writes).toHaveLength(2);
  await mesh.expectQuiet();
  await mesh.app.close();
});

test("a ping reaches an object whose event was lost, also where reviews are off", async () => {
  const mesh = running(labelling, { K_SERVICE: "hook" });
  await mesh.apply(secret());
  await mesh.ping();
  expect(await labelsOf(mesh, secret())).toEqual({ team: "shop" });
});

test("the event's own copy of the object is not believed", async () => {
  const mesh = running(mutating(({ metadata }) => setLabel("copy", metadata.labels.from)({ metadata })));
  await mesh.apply(secret({ labels: { from: "cluster" } }));
  await mesh.send(apiServerEvent("update", secret({ labels: { from: "event" } })));
  expect(await labelsOf(mesh, secret())).toEqual({ from: "cluster", copy: "cluster" });
});

test("the patch is conditional: an object that changed meanwhile is judged again", async () => {
  const mesh = running(mutating(({ metadata }) => setLabel("copy", metadata.labels.from)({ metadata })));
  await mesh.apply(secret({ labels: { from: "old" } }));
  mesh.interceptor = async ({ verb }, proceed) => {
    if (verb === "patch")
      await mesh.cluster.patch(Secret, secret().metadata, { metadata: { labels: { from: "new" } } });
    return proceed();
  };
  await mesh.send(mesh.pending.pop());
  expect(await labelsOf(mesh, secret())).toEqual({ from: "new", copy: "new" });
});

test.each([
  ["its kind is not opted in", labelling, secret(), { MESHWRIGHT_ADMIT_EXISTING: "v1/Pod" }],
  [
    "the handler is for CREATE only",
    webhookBuilder().mutate({ kinds: [Secret], operations: ["CREATE"] }, setLabel("a", "b")),
  ],
  ["its namespace is never reviewed", labelling, secret({ namespace: "kube-system" })],
  ["its namespace is excluded", labelling, secret(), { MESHWRIGHT_ADMIT_EXCLUDE: "shop" }],
  ["the object selector misses it", labelling.register({ objectSelector: { matchLabels: { opt: "in" } } })],
  ["the namespace selector misses it", labelling.register({ namespaceSelector: { matchLabels: { opt: "in" } } })],
])("an object is left alone when %s", async (...[, builder, object = secret(), more]) => {
  const mesh = running(builder, more);
  await mesh.apply(object);
  await mesh.settle();
  await mesh.ping();
  expect(mesh.writes).toEqual([]);
});

test("an object that both selectors take is patched", async () => {
  const selector = { matchLabels: { opt: "in" } };
  const mesh = running(labelling.register({ objectSelector: selector, namespaceSelector: selector }));
  const home = { apiVersion: "v1", kind: "Namespace", metadata: { name: "shop", labels: { opt: "in" } } };
  await mesh.apply(home, secret({ labels: { opt: "in" } }));
  await mesh.ping();
  expect(await labelsOf(mesh, secret())).toEqual({ opt: "in", team: "shop" });
});

async function expectOnlyReported(mesh, reason, text) {
  await mesh.ping();
  await mesh.ping();
  expect(mesh.writes).toEqual([]);
  expect(await mesh.findings()).toEqual([
    { object: "Secret settings", type: "Warning", reason, message: expect.stringContaining(text) },
  ]);
}

test("a refusal becomes one Event, and the refused mutation is not written", async () => {
  const mesh = running(
    labelling.validate(Secret, ({ metadata }) => {
      if (metadata.labels?.team) throw Denial.forbidden("no teams");
    }),
  );
  await mesh.apply(secret());
  await expectOnlyReported(mesh, "AdmissionDenied", "no teams");
});

test("a mutation that would change its own result again is reported and not written", async () => {
  const mesh = running(mutating(({ metadata }) => setLabel("trail", `${metadata.labels?.trail ?? ""}x`)({ metadata })));
  await mesh.apply(secret());
  await expectOnlyReported(mesh, "MutationUnstable", "idempotent");
});

test("a patch that would write back an integer above 2^53 is reported and not written", async () => {
  const mesh = running(mutating((object) => void object.list.splice(1, 1, "added")));
  await mesh.apply({ ...secret(), list: [2 ** 60] });
  await expectOnlyReported(mesh, "MutationInexact", "2^53");
});

test("a handler that hangs fails its event at the webhook's timeout", async () => {
  const mesh = running(mutating(() => new Promise(() => {})).register({ timeoutSeconds: 2 }));
  await mesh.apply(secret());
  const status = mesh.send(mesh.pending.pop());
  await mesh.app.runtime.clock.advance(2000);
  expect(await status).toBe(503);
});

const MARKER = "czNjcjN0";

test.each([
  ["a patch", labelling, 204],
  ["a crash", mutating(({ data }) => JSON.parse(data.password)), 503],
  ["a refused patch", labelling, 204, new ApiError(422, "Invalid", `bad value ${MARKER}`)],
])("a Secret's data reaches no log or Event on %s", async (...[, builder, status, refusal]) => {
  const mesh = running(builder);
  await mesh.apply(secret({}, { password: MARKER }));
  mesh.interceptor = ({ verb }, proceed) => (verb === "patch" && refusal ? Promise.reject(refusal) : proceed());
  expect(await mesh.send(mesh.pending.pop())).toBe(status);
  expect(mesh.logs).not.toBeEmpty();
  expect(JSON.stringify([mesh.logs, await mesh.findings()])).not.toContain(MARKER);
});

test("a kind that is not written as apiVersion/Kind stops the start", () => {
  expect(() => running(labelling, { MESHWRIGHT_ADMIT_EXISTING: "secrets" })).toThrow("v1/ConfigMap");
});
