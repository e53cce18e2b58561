import { expect, test } from "bun:test";
import { createApp } from "../../shared/app/app.ts";
import { MemoryCluster } from "../../shared/cluster/memory/memory-cluster.ts";
import { createCallerLookup } from "../../shared/deploy/registration/callers.ts";

const pod = (namespace: string, name: string, ...addresses: string[]) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { namespace, name },
  spec: {},
  status: { phase: "Running", podIP: addresses[0], podIPs: addresses.map((ip) => ({ ip })) },
});

/** The lookup, and the lists of all Pods that it has made. The field selector works as the API server's does. */
function lookUpAmong(pods) {
  const cluster = new MemoryCluster();
  cluster.load(pods);
  const wholeLists = [];
  const list = cluster.list.bind(cluster);
  cluster.list = async (kind, { fieldSelector, ...options }) => {
    if (!fieldSelector && !options.namespace) wholeLists.push(kind);
    const page = await list(kind, options);
    const items = page.items.filter(({ status }) => !fieldSelector || fieldSelector === `status.podIP=${status.podIP}`);
    return { ...page, items };
  };
  const { runtime } = createApp([], { cluster, env: {} });
  return { findPod: createCallerLookup(runtime, ["meshwright"]), wholeLists };
}

test.each([
  [["10.0.0.1", "fd00::1"], ["10.0.0.2", "fd00::2"], "fd00::9"],
  [["fd00::1", "10.0.0.1"], ["fd00::2", "10.0.0.2"], "10.0.0.9"],
])("in a cluster with the addresses %j, a Pod is known by either of its own", async (ours, theirs, stranger) => {
  const { findPod, wholeLists } = lookUpAmong([pod("meshwright", "webhook", ...ours), pod("shop", "api", ...theirs)]);
  expect(await findPod(theirs[0])).toBe("shop/api");
  expect(wholeLists).toEqual([]);
  expect(await findPod(theirs[1])).toBe("shop/api");
  expect(await findPod(ours[1])).toBeUndefined();
  expect(await findPod(stranger)).toBeUndefined();
});
