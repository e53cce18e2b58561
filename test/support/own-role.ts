/** Runs an app on a real API server under the roles that are generated for its functions, and no other rights. */
import type { MeshApp } from "../../shared/app/app.ts";
import type { Cluster } from "../../shared/cluster/cluster.ts";
import { sha256 } from "../../shared/cluster/generated-names.ts";
import { connectCluster } from "../../shared/cluster/live/connect.ts";
import { account } from "../../shared/deploy/account.ts";
import { functionRights, type Right } from "../../shared/deploy/rights.ts";
import { eventually } from "./cli.ts";
import type { Live } from "./live.ts";

const servers = new WeakMap<Cluster, { live: Live; accounts: Map<string, Promise<Cluster>> }>();

export function offerAccounts(live: Live): void {
  servers.set(live.cluster, { live, accounts: new Map() });
}

/** Any cluster but a live suite's is returned as it is. The account is made at the first call. */
export function underOwnRole(cluster: Cluster, app: () => MeshApp): Cluster {
  const server = servers.get(cluster);
  if (!server) return cluster;
  const { live, accounts } = server;

  let connected: Promise<Cluster> | undefined;
  function connect(): Promise<Cluster> {
    const { functions, runtime } = app();
    const { namespace } = runtime.settings;
    const rights = functions.flatMap((meshFunction) => functionRights(meshFunction, namespace));
    const name = `function-${sha256(JSON.stringify([namespace, rights])).slice(0, 8)}`;
    if (!accounts.has(name)) accounts.set(name, createAccount(live, { name, namespace }, rights));
    return accounts.get(name);
  }
  const own = () => (connected ??= connect());
  const methods = ["get", "list", "create", "update", "patch", "delete"].map((verb) => [
    verb,
    async (...args) => (await own())[verb](...args),
  ]);
  return {
    ...Object.fromEntries(methods),
    resources: async (...args) => (await own()).resources(...args),
    async *watch(kind, options) {
      yield* (await own()).watch(kind, options);
    },
  };
}

async function createAccount(live: Live, site: { name: string; namespace: string }, rights: Right[]): Promise<Cluster> {
  const { name, namespace } = site;
  const homes = new Set([namespace, ...rights.flatMap((right) => right.namespace ?? [])]);
  const namespaces = [...homes].map((home) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name: home } }));
  const list = { apiVersion: "v1", kind: "List", items: [...namespaces, ...account(site, name, rights)] };
  await live.kubectl(["apply", "--server-side", "--validate=false", "-f", "-"], JSON.stringify(list));
  await untilGranted(live, site, rights);
  return connectCluster({ env: { KUBECONFIG: await live.kubeconfigFor(namespace, name) } });
}

/** The authorizer learns of roles through a watch. */
async function untilGranted(live: Live, holder: { name: string; namespace: string }, rights: Right[]) {
  const user = `system:serviceaccount:${holder.namespace}:${holder.name}`;
  const onePerRole = new Map(rights.map((right) => [right.namespace, right])).values();
  for (const { group, resource: path, verbs, namespace, name } of onePerRole) {
    const [resource, subresource] = path.split("/");
    const spec = { user, resourceAttributes: { group, resource, subresource, namespace, name, verb: verbs[0] } };
    const ask = ["create", "--raw", "/apis/authorization.k8s.io/v1/subjectaccessreviews", "-f", "-"];
    await eventually(async () => {
      const { status } = JSON.parse(await live.kubectl(ask, JSON.stringify({ spec })));
      if (!status.allowed) throw new Error(`${user} may not ${verbs[0]} ${path}`);
    });
  }
}
