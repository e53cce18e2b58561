import { expect, setDefaultTimeout, test } from "bun:test";
import { MARKER } from "../outbound/mock-server.ts";
import { cop, cvp, op, pod, webhooksOfThisFile } from "../support.ts";
import { LOOP, MEMORY_EATER } from "./programs.ts";

setDefaultTimeout(120_000);

const webhooks = webhooksOfThisFile();

const SECRETS = [{ apiVersion: "v1", kind: "Secret" }];
const LABEL = 'patches: [{op: "add", path: "/metadata/labels/seen", value: "yes"}]';

test("CUE that loops or eats memory denies its own review, and others go on being answered", async () => {
  const mesh = webhooks([
    op("loop", [{ cue: `${LOOP}\npatches: []` }], undefined, "lab"),
    op("eater", [{ cue: `${MEMORY_EATER}\npatches: []` }], undefined, "yard"),
    op("label", [{ cue: LABEL }]),
    cop("leak", [{ cue: "object: _\npatches: object.data.key & []" }], SECRETS),
    cvp("leak", [{ cue: "object: _\nvalidate: valid: object.data[object.data.key]" }], SECRETS),
  ]);
  const looping = mesh.mutate(pod({}, { namespace: "lab" }));
  expect((await mesh.overridden(pod())).metadata.labels).toEqual({ seen: "yes" });
  expect((await mesh.mutate(pod({}, { namespace: "yard" }))).status.message).toMatch(/eater.*320 MiB|320 MiB.*eater/);

  const secret = { ...SECRETS[0], metadata: pod().metadata, data: { key: MARKER } };
  const answers = [await mesh.mutate(secret), await mesh.validate(secret)];
  expect(answers).toMatchObject([{ allowed: false }, { allowed: false }]);
  expect(JSON.stringify([answers, mesh.logs])).not.toContain(MARKER);

  const { allowed, status } = await looping;
  expect({ allowed, code: status.code }).toEqual({ allowed: false, code: 500 });
  expect(status.message).toMatch(/lab\/loop.*longer than 1 s|longer than 1 s.*lab\/loop/);
});

test("a prepared function makes no call for its first review", async () => {
  const mesh = webhooks([op("label", [{ cue: LABEL }])]);
  await mesh.app.functions[0].prepare();
  mesh.calls.length = 0;
  expect((await mesh.overridden(pod())).metadata.labels).toEqual({ seen: "yes" });
  expect(mesh.calls).toEqual([]);
});
