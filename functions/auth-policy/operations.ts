/** kuadrant-operator used the same marks and finalizer, so any sweep takes its objects over. */
import type { Operations } from "../../shared/app/operations.ts";
import { ifServed, type Reader } from "../../shared/cluster/reader.ts";
import { ownedAuthorizationPolicies } from "../../shared/desired/authorization-policy.ts";
import { EnvoyFilter, ownedEnvoyFilters } from "../../shared/desired/envoy-filter.ts";
import { checkProviders } from "../../shared/mesh/istio/providers.ts";
import { defineReconciler } from "../../shared/reconcile/reconciler.ts";
import { checkAuthorino, checkGuards, checkIstioVersion, checkVirtualServices } from "./doctor.ts";
import { FINALIZER, readConfigSource, readGuardKey, readIstioSource, readSources } from "./labels.ts";
import { AuthPolicy } from "./policy/kind.ts";
import type { AuthSettings } from "./settings.ts";

export function authOperations(settings: AuthSettings): Operations {
  const { provider, manages, rootNamespace } = settings;
  const listPolicies = async (reader: Reader) =>
    ((await ifServed(reader.list(AuthPolicy))) ?? []).filter(({ metadata }) => manages(metadata.namespace));

  return {
    predecessor: {
      name: "kuadrant-operator",
      image: "kuadrant-operator",
      deployment: "kuadrant-operator-controller-manager",
    },
    finalizers: [{ kind: AuthPolicy, finalizer: FINALIZER }],
    // An object that serves no one policy has no home, and is left to `withdrawal` in a trial.
    homeOf(generated) {
      const source = readConfigSource(generated) ?? readIstioSource(generated);
      return source === readGuardKey(generated) ? "" : source?.split("/")[0];
    },
    withdrawal: guardRemover(settings),
    checks: {
      provider: async (reader) =>
        checkProviders(reader, rootNamespace, new Map([[provider, await listPolicies(reader)]])),
      guards: (reader) => checkGuards(reader, settings),
      "virtual-services": checkVirtualServices,
      istio: checkIstioVersion,
      authorino: checkAuthorino,
    },
    dryRunChecks: [checkVirtualServices, checkIstioVersion],
    async uninstallWarnings(reader, { deleted }) {
      const count = (await listPolicies(reader)).length;
      if (count === 0) return [];
      if (deleted.length > 0)
        return [`AuthPolicies are no longer enforced, and their routes are open: ${count} in all.`];
      return [
        "AuthPolicies keep the protection that they have. On their gateways, a new route, rule or hostname will get 403.",
        "Deleting an AuthPolicy will leave its EnvoyFilters behind, and its requests will be refused until the generated objects are deleted too.",
      ];
    },
  };
}

/** Deletes each guard that no policy of another install needs. One that stayed would deny the routes that lose their patches. */
function guardRemover({ manages }: AuthSettings) {
  return defineReconciler({
    name: "remove-guards",
    scope: "cluster",
    watches: [{ kind: EnvoyFilter, seeds: true }],
    owns: [ownedAuthorizationPolicies(readGuardKey), ownedEnvoyFilters(readGuardKey)],
    observe: async () => undefined,
    plan(_, { existing }) {
      const others = existing.filter((object) => readSources(object).some(({ namespace }) => !manages(namespace)));
      const needed = new Set(others.map(readGuardKey));
      return { writes: [], keep: existing.filter((object) => needed.has(readGuardKey(object))) };
    },
  });
}
