/** For v1beta2, kuadrant-operator used the same marks and finalizer, so any sweep takes its objects over. For v1, see v1/adoption.ts. */

import type { Operations } from "../../shared/app/operations.ts";
import { ifServed, type Reader } from "../../shared/cluster/reader.ts";
import { ownedAuthorizationPolicies } from "../../shared/desired/authorization-policy.ts";
import { EnvoyFilter, ownedEnvoyFilters } from "../../shared/desired/envoy-filter.ts";
import { checkProviders } from "../../shared/mesh/istio/providers.ts";
import { checkIstioVersion } from "../../shared/mesh/istio/version.ts";
import { affectedRemover } from "../../shared/mesh/kuadrant/affected.ts";
import { AuthPolicy } from "../../shared/mesh/kuadrant/kinds.ts";
import { checkUnenforcedPolicies, KUADRANT_OPERATOR } from "../../shared/mesh/kuadrant/operator.ts";
import { readSources } from "../../shared/mesh/kuadrant/sources.ts";
import { defineReconciler } from "../../shared/reconcile/reconciler.ts";
import { checkAuthorino, checkGuards, checkVirtualServices } from "./doctor.ts";
import { FINALIZER, readConfigSource, readGuardKey, readIstioSource, readMergedKey } from "./labels.ts";
import { authReconciler } from "./reconciler.ts";
import type { AuthSettings } from "./settings.ts";
import { checkAdoption, operatorRemover } from "./v1/adoption.ts";

export function authOperations(settings: AuthSettings): Operations {
  const { provider, manages, rootNamespace } = settings;
  const listPolicies = async (reader: Reader) =>
    ((await ifServed(reader.list(AuthPolicy))) ?? []).filter(({ metadata }) => manages(metadata.namespace));

  return {
    predecessor: { ...KUADRANT_OPERATOR, mayRun: settings.besideKuadrant },
    adoption: {
      before: [authReconciler({ ...settings, isAdopting: true, besideKuadrant: false })],
      after: [operatorRemover(settings, { force: false })],
      afterForced: [operatorRemover(settings, { force: true })],
    },
    finalizers: [{ kind: AuthPolicy, finalizer: FINALIZER }],
    // An object that serves no one policy has no home, and is left to `withdrawal` in a trial.
    homeOf(generated) {
      if (readMergedKey(generated)) return readSources(generated).at(-1)?.namespace;
      const source = readConfigSource(generated) ?? readIstioSource(generated);
      return source === readGuardKey(generated) ? "" : source?.split("/")[0];
    },
    withdrawal: [guardRemover(settings), ...(settings.besideKuadrant ? [] : [affectedRemover(AuthPolicy, settings)])],
    checks: {
      provider: async (reader) =>
        checkProviders(reader, rootNamespace, new Map([[provider, await listPolicies(reader)]])),
      guards: (reader) => checkGuards(reader, settings),
      "virtual-services": checkVirtualServices,
      istio: checkIstioVersion,
      authorino: checkAuthorino,
      "other-policies": checkUnenforcedPolicies,
      adoption: (reader) => checkAdoption(reader, settings),
    },
    dryRunChecks: [checkVirtualServices, checkIstioVersion],
    async uninstallWarnings(reader, { deleted }) {
      const count = (await listPolicies(reader)).length;
      if (count === 0 || (settings.besideKuadrant && deleted.length > 0)) return [];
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
