import { dnsLabel } from "../../runtime/dns-names.ts";
import { type Env, flag, readSettings } from "../../runtime/settings.ts";

export function kuadrantSettings(env: Env) {
  const values = readSettings(env, {
    MESHWRIGHT_AUTHORINO_NAMESPACE: dnsLabel.default("kuadrant-system"),
    MESHWRIGHT_BESIDE_KUADRANT: flag(false),
  });
  return {
    /** Where the AuthConfigs of v1 policies are, and so where Authorino looks for their Secrets. */
    sharedNamespace: values.MESHWRIGHT_AUTHORINO_NAMESPACE,
    /** Kuadrant's operator runs too, and keeps the statuses and the limits. */
    besideKuadrant: values.MESHWRIGHT_BESIDE_KUADRANT,
  };
}
