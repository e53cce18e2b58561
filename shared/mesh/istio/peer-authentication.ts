/**
 * Whether a workload takes plaintext, mutual TLS or both:
 * https://istio.io/latest/docs/concepts/security/#peer-authentication
 */
import * as z from "zod";
import { byAge, type KubeObject } from "../../cluster/object.ts";
import { groupBy } from "../../runtime/collections.ts";
import { hasLabels, type Labels, type Workload } from "./workload.ts";

export interface PeerMode {
  mode: "STRICT" | "PERMISSIVE" | "DISABLE";
  /** The PeerAuthentication that sets it. */
  object: KubeObject;
}

export interface PeerModes {
  /** The mode of the ports that have none of their own. Without one, they are `PERMISSIVE`. */
  usual?: PeerMode;
  byPort: ReadonlyMap<number, PeerMode>;
}

const mtls = z.object({ mode: z.enum(["UNSET", "STRICT", "PERMISSIVE", "DISABLE"]).nullish() }).nullish();
const peerSpec = z.object({
  selector: z.object({ matchLabels: z.record(z.string(), z.string()).nullish() }).nullish(),
  mtls,
  portLevelMtls: z.record(z.string(), mtls).nullish(),
});

export function readPeerSelector({ spec }: KubeObject): Labels {
  return peerSpec.safeParse(spec ?? {}).data?.selector?.matchLabels ?? {};
}

/** The oldest policy of the workload, of its namespace and of the mesh count, and the nearest that sets a mode wins. */
export function indexPeerModes(
  objects: readonly KubeObject[],
  rootNamespace: string,
): (workload: Workload) => PeerModes {
  const policies = objects.toSorted(byAge).flatMap((object) => {
    const spec = peerSpec.safeParse(object.spec ?? {}).data;
    const labels = spec?.selector?.matchLabels ?? {};
    return spec ? { ...spec, object, labels, hasSelector: Object.keys(labels).length > 0 } : [];
  });
  const byNamespace = groupBy(policies, ({ object }) => object.metadata.namespace);
  const findNamespaceWide = (namespace: string) => byNamespace.get(namespace)?.find(({ hasSelector }) => !hasSelector);

  return (workload) => {
    // Istio ignores a policy with a selector in the root namespace.
    const candidates = workload.namespace === rootNamespace ? [] : (byNamespace.get(workload.namespace) ?? []);
    const own = candidates.find(({ hasSelector, labels }) => hasSelector && hasLabels(workload, labels));
    const nearestFirst = [own, findNamespaceWide(workload.namespace), findNamespaceWide(rootNamespace)];
    const usual = nearestFirst.map((policy) => policy && readMode(policy.object, policy.mtls)).find(Boolean);
    const byPort = new Map<number, PeerMode>();
    for (const [port, setting] of Object.entries(own?.portLevelMtls ?? {})) {
      const mode = own && readMode(own.object, setting);
      if (mode) byPort.set(Number(port), mode);
    }
    return { usual, byPort };
  };
}

function readMode(object: KubeObject, setting: z.output<typeof mtls>): PeerMode | undefined {
  return setting?.mode && setting.mode !== "UNSET" ? { mode: setting.mode, object } : undefined;
}
