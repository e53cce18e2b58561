/**
 * Keeps out the Pods that have learnt a webhook's path. No NetworkPolicy can: none can name the API server, whose calls
 * come from a node, a tunnel or an agent, and an `ipBlock` for those also matches Pods under many network plugins.
 */
import { isIP } from "node:net";
import * as z from "zod";
import type { Webhook } from "../../admission/webhook.ts";
import type { ListOptions } from "../../cluster/cluster.ts";
import { Pod } from "../../cluster/core-kinds.ts";
import { type KubeObject, qualifiedName } from "../../cluster/object.ts";
import type { Runtime } from "../../cluster/runtime.ts";
import { boundedCache } from "../../runtime/cache.ts";
import { withDeadline } from "../../runtime/clock.ts";

const LOOKUP_TIMEOUT_MS = 5000;
const RECHECK_ALLOWED_MS = 60_000;
/** Short, because the Pod's address may pass to an agent of the API server. */
const RECHECK_REFUSED_MS = 2000;

const networked = z.object({
  spec: z.object({ hostNetwork: z.boolean().optional() }),
  status: z.object({
    phase: z.enum(["Pending", "Running"]),
    podIP: z.string(),
    podIPs: z.array(z.object({ ip: z.string() })).default([]),
  }),
});

/** A webhook that reads nothing has nothing to give away, and is spared the right to list Pods. */
export const checksCallers = ({ reads, policyKinds }: Webhook) => reads.length + policyKinds.length > 0;

/** Gives the Pod outside the trusted namespaces that has an address, if there is one. It rejects when it cannot tell. */
export function createCallerLookup({ cluster, clock, settings }: Runtime, trustedNamespaces: readonly string[]) {
  const answers = boundedCache<{ pod?: string; expiresAt: number }>(1000);
  const lookups = new Map<string, Promise<string | undefined>>();

  function isTenantAt(address: string, pod: KubeObject): boolean {
    const { spec, status } = networked.safeParse(pod).data ?? {};
    const hasAddress = status?.podIP === address || status?.podIPs.some(({ ip }) => ip === address) === true;
    return hasAddress && !spec?.hostNetwork && !trustedNamespaces.includes(pod.metadata.namespace ?? "");
  }

  /**
   * A field selector sees only a Pod's first address. Our own Pods show whether the cluster gives out second addresses
   * of the caller's family, and only then are all Pods read. The API server calls on the first family as a rule.
   */
  async function listCandidates(address: string, signal: AbortSignal): Promise<KubeObject[]> {
    const list = async (options: ListOptions) => (await cluster.list(Pod, { ...options, cached: true, signal })).items;
    const [matching, ours] = await Promise.all([
      list({ fieldSelector: `status.podIP=${address}` }),
      list({ namespace: settings.namespace }),
    ]);
    const secondAddresses = ours.flatMap((pod) => networked.safeParse(pod).data?.status.podIPs.slice(1) ?? []);
    return secondAddresses.some(({ ip }) => isIP(ip) === isIP(address)) ? list({}) : matching;
  }

  async function lookUp(address: string): Promise<string | undefined> {
    const items = await withDeadline(clock, LOOKUP_TIMEOUT_MS, undefined, (signal) => listCandidates(address, signal));
    const found = items.find((item) => isTenantAt(address, item));
    const pod = found && qualifiedName(found.metadata);
    answers.set(address, { pod, expiresAt: clock.now() + (pod ? RECHECK_REFUSED_MS : RECHECK_ALLOWED_MS) });
    return pod;
  }

  return (address: string): string | undefined | Promise<string | undefined> => {
    const known = answers.get(address);
    if (known && clock.now() < known.expiresAt) return known.pod;
    const lookup = lookups.get(address) ?? lookUp(address).finally(() => lookups.delete(address));
    lookups.set(address, lookup);
    if (!known || known.pod) return lookup;
    // An address that was allowed is checked again in the background, so a warm review waits for no call.
    lookup.catch(() => answers.set(address, { expiresAt: clock.now() + RECHECK_ALLOWED_MS }));
    return undefined;
  };
}
