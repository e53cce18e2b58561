import { expect, test } from "bun:test";
import * as z from "zod";
import { team } from "../../docs/examples/webhook/team.mts";
import { createApp, Denial, defineKind, MemoryCluster, Pod, sendReview, webhookBuilder } from "../../shared/index.ts";

const Widget = defineKind({
  group: "example.com",
  versions: ["v1"],
  kind: "Widget",
  plural: "widgets",
  schema: z.object({ spec: z.object({ size: z.number() }) }),
});
const metadata = { namespace: "shop", name: "one" };
const widget = (size) => ({ apiVersion: "example.com/v1", kind: "Widget", metadata, spec: { size } });
const pod = { apiVersion: "v1", kind: "Pod", metadata, spec: { containers: [{ name: "web", image: "web:latest" }] } };

function appWith(factory, objects = []) {
  const cluster = new MemoryCluster();
  cluster.load(objects);
  return createApp([factory], { cluster, env: { MESHWRIGHT_LOG_LEVEL: "silent" } });
}
const asFunction = (builder) => () => ({ name: "widgets", webhook: builder.build() });

test("the validators see what the mutators made, and the caller's object stays as it was", async () => {
  const shop = { apiVersion: "v1", kind: "Namespace", metadata: { name: "shop", labels: { team: "retail" } } };
  expect(await sendReview(appWith(team, [shop]), pod)).toEqual({
    allowed: true,
    object: { ...pod, metadata: { ...metadata, labels: { team: "retail" } } },
    warnings: ["give the container web an image with a version"],
  });
  expect(pod.metadata.labels).toBeUndefined();
});

test("an update's handler is given the old object", async () => {
  const builder = webhookBuilder().validate({ kinds: [Widget], operations: ["UPDATE"] }, ({ spec }, { oldObject }) => {
    if (spec.size < oldObject.spec.size) throw Denial.forbidden("a Widget cannot shrink");
  });
  const app = appWith(asFunction(builder));
  const shrunk = await sendReview(app, widget(1), { operation: "UPDATE", oldObject: widget(2) });
  expect(shrunk).toMatchObject({ allowed: false, message: "a Widget cannot shrink" });
  expect((await sendReview(app, widget(1))).allowed).toBe(true);
});

test("an object that fails its kind's schema is denied, and the message names the field", async () => {
  const app = appWith(asFunction(webhookBuilder().validate(Widget, () => {})));
  expect(await sendReview(app, widget("big"))).toMatchObject({
    allowed: false,
    message: expect.stringContaining("spec.size"),
  });
});

test("a stored object that fails its schema is never taken for an absent one", async () => {
  const builder = webhookBuilder()
    .reads(Widget)
    .validate(Pod, async (_pod, { reader }) => void (await reader.get(Widget, metadata)));
  expect((await sendReview(appWith(asFunction(builder), [widget(1)]), pod)).allowed).toBe(true);
  await expect(sendReview(appWith(asFunction(builder), [widget("big")]), pod)).rejects.toThrow("answered 500");
});
