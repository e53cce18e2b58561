/** `npm run test:cluster`: the chart's whole life, on a cluster with Knative. Each test builds on the one before it. */
import { afterAll, beforeAll, expect, test } from "bun:test";
import { FUNCTION_NAMES } from "../../cli/functions.ts";
import { CONFIGURATION_KINDS } from "../../shared/admission/configuration.ts";
import { CustomResourceDefinition, Deployment } from "../../shared/cluster/core-kinds.ts";
import { isKind } from "../../shared/cluster/kind.ts";
import { ClusterRole, KnativeService } from "../../shared/deploy/kinds.ts";
import { INSTALL_SELECTOR } from "../../shared/deploy/names.ts";
import { buildFunction } from "../deploy/declarations.ts";
import {
  Additions,
  helm,
  IMAGE,
  kubectl,
  kubectlOn,
  listRunningPods,
  meshwright,
  NAMESPACE,
  reader,
  untilReady,
  untilReplaced,
  within,
} from "./context.ts";
import {
  applyExample,
  createNamespaces,
  GATEWAY_CLASS,
  listNamespaces,
  locateExample,
  readExample,
} from "./examples.ts";
import { LOAD_NAMESPACE, prepareLoad, underLoad } from "./load.ts";

const [, repository, tag] = /^(.*):(.*)$/.exec(IMAGE);
const RELEASE = ["meshwright-test", "--namespace=default"];
const CHART = [...RELEASE, "knative/chart", `--set=image.repository=${repository}`, `--set-string=image.tag=${tag}`];
const installed = { labelSelector: INSTALL_SELECTOR };

/** Three steps of this length cannot all be the work of pings, which are a minute apart. */
const EVENT_SECONDS = 15;

const examples = new Map(FUNCTION_NAMES.map((name) => [name, readExample(name)]));
const everyExample = [...examples.values()].flat();
const additions = new Additions();
let isClaimed = false;

beforeAll(async () => {
  await additions.claim([NAMESPACE, LOAD_NAMESPACE, ...listNamespaces(everyExample)]);
  isClaimed = true;
  // A namespace that came later would restart the sources, and might cost an event that a test waits for.
  await createNamespaces([LOAD_NAMESPACE, ...listNamespaces(everyExample)]);
  await additions.addCrds("istio", "smi", "gateway-api", "authorino", "limitador");
  await kubectlOn(
    everyExample.filter(({ kind }) => kind === "Limitador"),
    "apply",
  );
});

afterAll(async () => {
  if (!isClaimed) return;
  await helm("uninstall", ...RELEASE, "--ignore-not-found");
  const clusterScoped = everyExample.filter(({ kind, metadata }) => !metadata.namespace && kind !== "Namespace");
  await kubectlOn([...clusterScoped, GATEWAY_CLASS], "delete", "--ignore-not-found").finally(() => additions.remove());
});

test("one command installs every function and its CRDs, on a cluster that need not have OpenShift's", async () => {
  const before = await reader.list(CustomResourceDefinition);
  const start = Date.now();
  await helm("install", ...CHART);
  await untilReady();
  console.log(`Ready after ${(Date.now() - start) / 1000} s, with ${(await listRunningPods()).length} pods.`);

  const after = new Map((await reader.list(CustomResourceDefinition)).map((crd) => [crd.metadata.name, crd]));
  const working = FUNCTION_NAMES.filter((name) => name !== "route" || after.has("routes.route.openshift.io"));
  const own = await Promise.all(working.map((name) => buildFunction(name).crds?.() ?? []));
  expect([...after.keys()]).toEqual(expect.arrayContaining(own.flat().map(({ metadata }) => metadata.name)));
  for (const { metadata, spec } of before) expect(after.get(metadata.name).spec).toEqual(spec);
  await within(30, () => meshwright("doctor"));
});

test("an upgrade adds the sources for CRDs that have come since", async () => {
  await additions.addCrds("openshift");
  // `route` creates its own CRD as it starts, and only beside OpenShift's.
  await kubectl("-n", NAMESPACE, "delete", "pod", "-l", "serving.knative.dev/service=route", "--wait=false");
  await helm("upgrade", ...CHART);
  await untilReady();
  await prepareLoad();
});

const generating = FUNCTION_NAMES.filter((name) => !buildFunction(name).webhook?.policyKinds.length);

test.each(generating)("the example of %s takes effect, ends and comes back through events", async (name) => {
  const objects = examples.get(name);
  const { reconcilers } = buildFunction(name);
  const owned = reconcilers.flatMap(({ owns = [] }) => owns).map(({ kind }) => kind);
  const inputKinds = reconcilers.flatMap(({ inputs = [] }) => inputs).map(({ kind }) => kind);
  const policies = objects.filter((object) => inputKinds.some((kind) => kind.namespaced && isKind(object, kind)));
  const isOutput = (object) =>
    owned.some((kind) => isKind(object, kind)) && listNamespaces(objects).includes(object.metadata.namespace);
  const rendered = JSON.parse(await meshwright("render", "-f", locateExample(name), "-o", "json")).items.filter(
    isOutput,
  );
  expect(rendered).not.toEqual([]);
  // Some keys are digests of a policy's uid, which is new each time that the policy is created.
  const readOutputs = async () => {
    const stored = (await Promise.all(owned.map((kind) => reader.list(kind)))).flat().filter(isOutput);
    // What closes an account when its last TrafficTarget goes stays afterwards, beside any new grant.
    const following = stored.filter(({ metadata, spec }) => !metadata.name.startsWith("smi.closed-") || spec.rules);
    return following.map(({ kind, spec }) => JSON.stringify({ kind, spec }).replace(/[0-9a-f]{8,}/g, "HASH")).sort();
  };

  await applyExample(objects);
  await within(EVENT_SECONDS, async () => expect(await readOutputs()).toHaveLength(rendered.length));
  await within(EVENT_SECONDS, async () =>
    expect(await meshwright("sync", name, "--dry-run", "-o", "json")).toContain('"items": []'),
  );
  const settled = await readOutputs();
  await kubectlOn(policies, "delete", `--timeout=${EVENT_SECONDS}s`);
  await within(EVENT_SECONDS, async () => expect(await readOutputs()).not.toEqual(settled));
  await kubectlOn(policies, "apply");
  await within(EVENT_SECONDS, async () => expect(await readOutputs()).toEqual(settled));
});

test("the example of override-policy changes and refuses writes", async () => {
  const objects = examples.get("override-policy");
  const web = objects.find(({ kind }) => kind === "Deployment");
  await applyExample(objects.filter((object) => object !== web));
  await within(30, async () => {
    const { metadata, spec } = JSON.parse(await kubectlOn([web], "create", "--dry-run=server", "-o=json"));
    expect(metadata.labels["example.com/team"]).toBe("checkout");
    expect(spec.template.spec.containers[0]).toMatchObject({
      image: "mirror.example.com/web:1.4",
      resources: { requests: { cpu: "250m" } },
    });
    await expect(kubectl("delete", "namespace", "shop", "--dry-run=server")).rejects.toThrow("a team still owns");
  });
});

test("pings reach every function, and doctor passes", async () => {
  await within(90, async () => {
    const { sections } = JSON.parse(await meshwright("doctor", "-o", "json"));
    const swept = sections.flatMap(({ lastSweeps = [] }) => lastSweeps).map(({ reconciler }) => reconciler);
    expect(swept).toEqual(FUNCTION_NAMES.flatMap((name) => buildFunction(name).reconcilers.map((each) => each.name)));
  });
});

test("the webhooks roll under load, and refuse nothing", async () => {
  const old = await listRunningPods();
  await underLoad(async () => {
    await kubectl("-n", NAMESPACE, "rollout", "restart", "deployment", "-l", "meshwright.io/duty=reviews");
    await untilReplaced(old);
  });
});

test("an upgrade that replaces every server refuses no write and loses no edit", async () => {
  const old = await listRunningPods();
  await underLoad(async () => {
    await helm("upgrade", ...CHART, "--set=settings.MESHWRIGHT_SWEEP_SECONDS=40");
    await untilReplaced(old);
  });
  for (const { status } of await reader.list(KnativeService, installed)) {
    expect(status.latestReadyRevisionName).toEndWith("00002");
  }
});

test("removing the release leaves no finalizer, webhook or role, and keeps the CRDs and policies", async () => {
  const held = (await Promise.all(FUNCTION_NAMES.map((name) => buildFunction(name).operations()))).flatMap(
    ({ finalizers = [] }) => finalizers,
  );
  const listHolders = async () => {
    const lists = held.map(async ({ kind, finalizer }) =>
      (await reader.list(kind)).filter(({ metadata }) => metadata.finalizers?.includes(finalizer)),
    );
    return (await Promise.all(lists)).flat();
  };
  const holders = await listHolders();
  expect(holders).not.toEqual([]);

  await helm("uninstall", ...RELEASE);
  expect(await listHolders()).toEqual([]);
  for (const kind of [...Object.values(CONFIGURATION_KINDS), ClusterRole, KnativeService]) {
    expect(await reader.list(kind, installed)).toEqual([]);
  }
  await within(60, async () => expect(await reader.list(Deployment, { namespace: NAMESPACE })).toEqual([]));
  await kubectlOn(holders, "get");
});
