/** kuadrant-operator used the same marks and finalizer, so any sweep takes its objects over. */

import type { Operations } from "../../shared/app/operations.ts";
import { ifServed, type Reader } from "../../shared/cluster/reader.ts";
import { checkProviders } from "../../shared/mesh/istio/providers.ts";
import { FINALIZER } from "./marks.ts";
import { AuthPolicy } from "./policy/kind.ts";
import type { AuthSettings } from "./settings.ts";
import { checkSharing } from "./sharing/diagnosis.ts";
import { sourceOf } from "./stored.ts";

export function authOperations({ provider, manages }: AuthSettings, istioRootNamespace: string): Operations {
  const policiesOf = async (reader: Reader) =>
    ((await ifServed(reader.list(AuthPolicy))) ?? []).filter(({ metadata }) => manages(metadata.namespace));

  return {
    predecessor: {
      name: "kuadrant-operator",
      image: "kuadrant-operator",
      deployment: "kuadrant-operator-controller-manager",
    },
    finalizers: [{ kind: AuthPolicy, finalizer: FINALIZER }],
    homeOf: (generated) => sourceOf(generated).split("/")[0],
    checks: {
      provider: async (reader) =>
        checkProviders(reader, istioRootNamespace, new Map([[provider, await policiesOf(reader)]])),
      sharing: checkSharing,
    },
    async uninstallWarnings(reader, { deleted }) {
      const count = (await policiesOf(reader)).length;
      if (count === 0) return [];
      if (deleted.length > 0)
        return [`AuthPolicies are no longer enforced, and their routes are open: ${count} in all.`];
      return [
        "AuthPolicies keep the protection that they have. A new HTTPRoute, host or path gets none.",
        "Deleting an AuthPolicy will leave its AuthorizationPolicies behind, and its requests will be refused until those are deleted too.",
      ];
    },
  };
}
