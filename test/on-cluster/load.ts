/** Writes that go on while the install changes beneath them. */
import { expect } from "bun:test";
import { TrafficTarget } from "../../functions/traffic-target/smi/kinds.ts";
import { Deployment, Pod } from "../../shared/cluster/core-kinds.ts";
import { typeMeta } from "../../shared/cluster/kind.ts";
import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { OPT_IN } from "../override-policy/support.ts";
import { DEFAULT_DENY, LABEL } from "../traffic-target/shop.ts";
import { cluster, kubectlOn, reader, within } from "./context.ts";

export const LOAD_NAMESPACE = "meshwright-load";
const namespace = LOAD_NAMESPACE;
const labels = { app: "load" };
// No scheduler has this name, so the Pods cost the node nothing.
const podSpec = { schedulerName: "none", containers: [{ name: "app", image: "example.com/app" }] };
let serial = 0;

/** Each of these writes has to pass a webhook that fails closed, and has to show that webhook's change. */
const WRITES = [
  { kind: Pod, fields: { spec: podSpec }, expected: { [LABEL]: "default" } },
  {
    kind: Deployment,
    fields: {
      spec: { replicas: 0, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: podSpec } },
    },
    expected: { reviewed: "yes" },
  },
];

async function writeOnce({ kind, fields, expected }): Promise<void> {
  const metadata = { namespace, name: `load-${++serial}`, labels: OPT_IN };
  const stored = await cluster.create(kind, { ...typeMeta(kind), metadata, ...fields });
  await cluster.delete(kind, metadata);
  expect(stored.metadata.labels).toMatchObject(expected);
}

export async function prepareLoad(): Promise<void> {
  const plaintext = [{ op: "add", path: "/metadata/labels/reviewed", value: "yes" }];
  const policy = {
    apiVersion: "policy.kcloudlabs.io/v1alpha1",
    kind: "OverridePolicy",
    metadata: { namespace, name: "load" },
    spec: { resourceSelectors: [typeMeta(Deployment)], overrideRules: [{ overriders: { plaintext } }] },
  };
  const home = {
    apiVersion: "v1",
    kind: "Namespace",
    metadata: { name: namespace, labels: { [DEFAULT_DENY]: "true" } },
  };
  await kubectlOn([home, policy], "apply");
  await within(60, () => Promise.all(WRITES.map(writeOnce)));
}

/** Fails if a write is refused or unreviewed during `change`, or if a TrafficTarget made meanwhile never takes effect. */
export async function underLoad(change: () => Promise<unknown>): Promise<void> {
  let isChanging = true;
  let writes = 0;
  const failures: string[] = [];
  async function repeat(pauseMs: number, write: () => Promise<unknown>): Promise<void> {
    while (isChanging) {
      await write().catch((error) => failures.push(error.message));
      writes++;
      await Bun.sleep(pauseMs);
    }
  }

  const edits = new Map<string, number>();
  async function edit(): Promise<void> {
    const name = `edit-${++serial}`;
    const spec = {
      destination: { kind: "ServiceAccount", name: "default" },
      sources: [{ kind: "ServiceAccount", name }],
    };
    const stored = await cluster.create(TrafficTarget, {
      ...typeMeta(TrafficTarget),
      metadata: { namespace, name },
      spec,
    });
    edits.set(name, Date.parse(stored.metadata.creationTimestamp));
  }

  const writers = [...WRITES.map((write) => repeat(250, () => writeOnce(write))), repeat(2000, edit)];
  await change().finally(() => {
    isChanging = false;
    return Promise.all(writers);
  });
  expect(failures).toEqual([]);

  let delays: number[] = [];
  await within(90, async () => {
    const policies = await reader.list(AuthorizationPolicy, { namespace });
    delays = [...edits].map(([name, madeAt]) => {
      const policy = policies.find(({ metadata }) => metadata.name === `smi-${name}`);
      if (!policy) throw new Error(`the TrafficTarget ${name} has no AuthorizationPolicy`);
      return (Date.parse(policy.metadata.creationTimestamp) - madeAt) / 1000;
    });
  });
  console.log(`${writes} writes, none refused. The slowest of ${edits.size} edits took ${Math.max(...delays)} s.`);
}
