/** What `doctor` says of hostnames that several policies want. */

import { broken, type Fault, risky } from "../../../shared/app/fault.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { ifServed, type Reader } from "../../../shared/cluster/reader.ts";
import { AuthorizationPolicy } from "../../../shared/desired/authorization-policy.ts";
import { EnvoyFilter } from "../../../shared/desired/envoy-filter.ts";
import { AuthConfig, hostsOf } from "../../../shared/mesh/authorino/auth-config.ts";
import { isKey, routePatchesIn } from "../../../shared/mesh/authorino/route-keys.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import { summarize } from "../../../shared/runtime/parse.ts";
import { sourceByLabels, sourceByOwner } from "../marks.ts";
import { actionOf } from "../outputs/rule-sets.ts";

export async function checkSharing(reader: Reader): Promise<Fault[]> {
  const [filters, configs = [], policies = []] = await Promise.all(
    [EnvoyFilter, AuthConfig, AuthorizationPolicy].map((kind) => ifServed(reader.list(kind))),
  );
  if (!filters) {
    const denying = sourcesOf(
      policies.filter((policy) => actionOf(policy) === "DENY"),
      sourceByLabels,
    );
    if (denying.length === 0) return [];
    const problem = `With no EnvoyFilter CRD no hostname can be shared, so requests are denied for ${summarize(denying)}.`;
    return [risky("CannotShare", problem, "Install Istio's CRD envoyfilters.networking.istio.io.")];
  }

  const handedOut = new Set(filters.flatMap(routePatchesIn).map(({ key }) => key));
  const isUnused = (host: string) => isKey(host) && !handedOut.has(host);
  const stranded = sourcesOf(
    configs.filter((config) => hostsOf(config).some(isUnused)),
    sourceByOwner,
  );
  if (stranded.length === 0) return [];
  const problem = `No EnvoyFilter leads to ${summarize(stranded)}, so requests on a shared hostname may be denied.`;
  return [broken("MissingFilter", problem, "See the policy's Enforced condition, or run: meshwright sync auth-policy")];
}

function sourcesOf(objects: readonly KubeObject[], sourceOf: (object: KubeObject) => string | undefined): string[] {
  return unique(objects.flatMap((object) => sourceOf(object) ?? [])).map((source) => `AuthPolicy ${source}`);
}
