import { afterAll, beforeAll, expect, test } from "bun:test";
import { webhookBuilder } from "../../shared/admission/builder.ts";
import { Denial } from "../../shared/admission/denial.ts";
import { ConfigMap, Deployment, Pod, Secret } from "../../shared/cluster/core-kinds.ts";
import { eventually } from "../support/cli.ts";
import { Harness } from "../support/harness.ts";
import { liveSuite } from "../support/live.ts";
import { serveWebhooks } from "../support/webhooks.ts";
import { rule, secret, secretRules } from "./rules.ts";
import { configMap, setLabel } from "./support.ts";

const spec = { containers: [{ name: "app", image: "app" }] };
const pod = (name, labels = {}) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { namespace: "shop", name, labels },
  spec,
});
const deployment = (metadata) => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { namespace: "shop", ...metadata },
  spec: { selector: { matchLabels: { app: "a" } }, template: { metadata: { labels: { app: "a" } }, spec } },
});
const lenient = (operator) => ({ matchExpressions: [{ key: "lenient", operator }] });

const webhook = webhookBuilder()
  .mutate(Pod, ({ metadata }, { dryRun, warn }) => {
    if (metadata.labels?.crash) throw new Error("crash");
    if (metadata.labels?.deny) throw Denial.invalid([{ field: "metadata.labels.deny", message: "take it off" }]);
    metadata.annotations = { ...metadata.annotations, "example.com/note": dryRun ? "dry" : "café" };
    warn("noted\nby the webhook");
  })
  .mutate({ kinds: [ConfigMap], operations: ["UPDATE"], when: ({ data }) => data?.page }, setLabel("seen", "true"))
  .mutate(Deployment, (object) => {
    if (object.metadata.labels?.sidecar) object.spec.template.spec.containers.unshift({ name: "side", image: "side" });
  })
  .validate({ kinds: [Deployment], subresource: "scale" }, (scale) => {
    if (scale.spec.replicas > 3) throw Denial.forbidden("three replicas at most");
  })
  .register({ name: "strict", objectSelector: lenient("DoesNotExist") })
  .register({ name: "lenient", kinds: [Pod], objectSelector: lenient("Exists"), failurePolicy: "Ignore" })
  .build();

liveSuite("webhooks that the API server calls over TLS", {}, (live) => {
  const env = { MESHWRIGHT_ADMIT_EXISTING: "v1/Secret" };
  const mesh = new Harness([() => ({ name: "hook", webhook }), secretRules], { cluster: live.cluster, env });
  const kubectl = (command, object?) => live.kubectl([...command.split(" "), "-n", "shop"], JSON.stringify(object));
  const dryRun = async (object) => JSON.parse(await kubectl("create --dry-run=server -o json -f -", object));
  let served;

  beforeAll(async () => {
    await mesh.apply(secret({ name: "early" }), secret({ name: "refused", labels: { forbid: "UPDATE" } }));
    for (const namespace of ["shop", "kube-system"]) await live.kubeconfigFor(namespace, "default");
    served = await serveWebhooks(live, mesh.app);
  }, 120_000);
  afterAll(async () => {
    await served?.stop();
    await mesh.app.close();
  }, 120_000);

  test("a Pod is stored with the mutation, its text intact", async () => {
    const { metadata } = await live.cluster.create(Pod, pod("plain"));
    expect(metadata.annotations).toEqual({ "example.com/note": "café" });
  });

  test("a container put in front of a defaulted one is accepted", async () => {
    const stored = await live.cluster.create(Deployment, deployment({ name: "two", labels: { sidecar: "yes" } }));
    expect(stored.spec.template.spec.containers).toMatchObject([{ image: "side" }, { image: "app" }]);
  });

  test("a delete is denied with the handler's message, and the object stays", async () => {
    const kept = await live.cluster.create(Secret, secret({ name: "kept", labels: { forbid: "DELETE" } }));
    await expect(kubectl("delete secret kept")).rejects.toThrow("denied the request: no DELETE here");
    expect(await mesh.get(kept)).toEqual(kept);
  });

  test("kubectl lists an invalid object's causes", async () => {
    await expect(dryRun(pod("bad", { deny: "yes" }))).rejects.toThrow(
      '"bad" is invalid: metadata.labels.deny: take it off',
    );
  });

  test("a subresource's handler sees kubectl scale", async () => {
    await live.cluster.create(Deployment, deployment({ name: "scaled" }));
    await kubectl("scale deployment scaled --replicas 3");
    await expect(kubectl("scale deployment scaled --replicas 4")).rejects.toThrow("three replicas at most");
  });

  test("a dry run is mutated and warned, and nothing is written", async () => {
    const writes = mesh.writes.length;
    expect((await dryRun(pod("dry"))).metadata.annotations).toEqual({ "example.com/note": "dry" });
    await expect(kubectl("create --dry-run=server --warnings-as-errors -f -", pod("dry"))).rejects.toThrow(
      "Warning: noted by the webhook",
    );
    expect([await mesh.get(pod("dry")), mesh.writes.length]).toEqual([undefined, writes]);
  });

  test("on a crash, Fail refuses the write and Ignore admits it; a denial stands under both", async () => {
    await expect(dryRun(pod("p", { crash: "yes" }))).rejects.toThrow(
      'failed calling webhook "strict.hook.meshwright.io"',
    );
    expect((await dryRun(pod("p", { crash: "yes", lenient: "yes" }))).metadata.annotations).toBeUndefined();
    await expect(dryRun(pod("p", { deny: "yes", lenient: "yes" }))).rejects.toThrow("take it off");
  });

  test("a crashing webhook cannot block kube-system", async () => {
    const metadata = { namespace: "kube-system", name: "core", labels: { crash: "yes" } };
    expect(await live.cluster.create(Pod, { ...pod(""), metadata })).toMatchObject({ metadata });
  });

  test("an update of a 1 MB ConfigMap, which the API server escapes into 12 MB, is mutated", async () => {
    const page = await live.cluster.create(ConfigMap, configMap({ name: "page" }, { page: "<".repeat(1_000_000) }));
    const { metadata } = await live.cluster.patch(ConfigMap, page.metadata, { data: { more: "x" } });
    expect(metadata.labels).toEqual({ seen: "true" });
    await live.cluster.delete(ConfigMap, page.metadata);
  });

  test("a new rule reaches reviews through the watch, and existing objects through its event", async () => {
    await dryRun(secret());
    mesh.pending = [];
    await mesh.apply(rule({ team: "shop" }));
    await eventually(async () => expect((await dryRun(secret())).metadata.labels).toEqual({ team: "shop" }));

    await mesh.settle();
    expect((await mesh.get(secret({ name: "early" }))).metadata.labels).toEqual({ team: "shop" });
    expect(await mesh.findings()).toMatchObject([{ object: "Secret refused", reason: "AdmissionDenied" }]);
    await mesh.expectQuiet();
  });
});
