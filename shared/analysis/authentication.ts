/** What Istio settles before authorization: whether a caller may use plaintext, and where a token may be. */
import * as z from "zod";
import { byAge, type KubeObject } from "../cluster/object.ts";
import { GATEWAY_LABEL } from "../mesh/istio/index.ts";
import { PeerAuthentication, RequestAuthentication } from "./kinds.ts";
import type { Model } from "./model.ts";
import { hasLabels, type Workload } from "./workloads.ts";

export interface PeerMode {
  mode: "STRICT" | "PERMISSIVE" | "DISABLE";
  /** The PeerAuthentication that sets it. */
  object: KubeObject;
}

export interface PeerModes {
  /** For the ports that have none of their own. Absent means `PERMISSIVE`. */
  usual?: PeerMode;
  byPort: ReadonlyMap<number, PeerMode>;
}

const mtls = z.object({ mode: z.enum(["UNSET", "STRICT", "PERMISSIVE", "DISABLE"]).nullish() }).nullish();
const peerSpec = z.object({
  selector: z.object({ matchLabels: z.record(z.string(), z.string()).nullish() }).nullish(),
  mtls,
  portLevelMtls: z.record(z.string(), mtls).nullish(),
});

/** The oldest policy of the workload, of its namespace and of the mesh count, and the nearest that sets a mode wins. */
export function peerModesOf(model: Model): (workload: Workload) => PeerModes {
  const { rootNamespace } = model.settings;
  const policies = model
    .ofKind(PeerAuthentication)
    .toSorted(byAge)
    .flatMap((object) => {
      const spec = peerSpec.safeParse(object.spec ?? {}).data;
      const labels = spec?.selector?.matchLabels ?? {};
      return spec ? { ...spec, object, labels, selects: Object.keys(labels).length > 0 } : [];
    });
  const within = (namespace: string) => policies.filter(({ object }) => object.metadata.namespace === namespace);
  const modeOf = (object: KubeObject, set: z.output<typeof mtls>) =>
    set?.mode && set.mode !== "UNSET" ? [{ mode: set.mode, object }] : [];

  return (workload) => {
    // A gateway's listeners have their own TLS settings.
    if (GATEWAY_LABEL in workload.labels) return { byPort: new Map() };
    const near = within(workload.namespace);
    const own = near.find(
      ({ selects, labels }) => selects && workload.namespace !== rootNamespace && hasLabels(workload, labels),
    );
    const wider = [near, within(rootNamespace)].map((level) => level.find(({ selects }) => !selects));
    const [usual] = [own, ...wider].flatMap((each) => (each ? modeOf(each.object, each.mtls) : []));
    const ports = Object.entries(own?.portLevelMtls ?? {}).flatMap(([port, set]) =>
      own ? modeOf(own.object, set).map((mode) => [Number(port), mode] as const) : [],
    );
    return { usual, byPort: new Map(ports) };
  };
}

/** Equal for two workloads that treat plaintext and mutual TLS alike, and empty for one that takes both. */
export function describePeerModes({ usual, byPort }: PeerModes): string {
  const ports = [...byPort].map(([port, { mode }]) => `${port} ${mode}`).sort();
  return [...(usual && usual.mode !== "PERMISSIVE" ? [usual.mode] : []), ...ports].join();
}

const names = z.array(z.string()).nullish();
const jwtRule = z.object({
  fromHeaders: z.array(z.object({ name: z.string() })).nullish(),
  fromParams: names,
  fromCookies: names,
});
const requestSpec = z.object({ jwtRules: z.array(jwtRule) });

/** The headers and query parameters in which Istio's defaults, or any RequestAuthentication, look for a token. */
export function tokenPlacesOf(model: Model): { headers: string[]; parameters: string[] } {
  const rules = model
    .ofKind(RequestAuthentication)
    .flatMap(({ spec }) => requestSpec.safeParse(spec).data?.jwtRules ?? []);
  const headers = rules.flatMap(({ fromHeaders, fromCookies }) => [
    ...(fromHeaders ?? []).map(({ name }) => name.toLowerCase()),
    ...(fromCookies?.length ? ["cookie"] : []),
  ]);
  return {
    headers: ["authorization", ...headers],
    parameters: ["access_token", ...rules.flatMap(({ fromParams }) => fromParams ?? [])],
  };
}
