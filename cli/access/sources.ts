/** From a generated object back to the input that it was made for, by the marks that each function leaves. */
import { labelKey, sourceByLabels } from "../../functions/auth-policy/marks.ts";
import { AuthPolicy } from "../../functions/auth-policy/policy/kind.ts";
import { Route } from "../../functions/route/kinds.ts";
import { routeNameOf } from "../../functions/route/marks.ts";
import { CLOSES_ANNOTATION, TARGET_ANNOTATION } from "../../functions/traffic-target/marks.ts";
import { TrafficTarget } from "../../functions/traffic-target/smi/kinds.ts";
import { AuthConfig } from "../../shared/authorino/auth-config.ts";
import { Namespace } from "../../shared/cluster/core-kinds.ts";
import { isKind } from "../../shared/cluster/kind.ts";
import type { KubeObject } from "../../shared/cluster/object.ts";
import { fitName } from "../../shared/desired/names.ts";
import type { Model } from "./model.ts";

export function sourceFinder(model: Model): Model["sourceOf"] {
  const policies = model.ofKind(AuthPolicy);
  const byLabels = new Map(policies.map((policy) => [labelKey(policy.metadata), policy]));
  // Offline an AuthConfig has no owner reference, since its owner has no uid.
  const configOf = ({ metadata: { namespace, name } }: KubeObject) =>
    `${namespace}/${fitName(`ap-${namespace}-${name}`)}`;
  const byConfig = new Map(policies.map((policy) => [configOf(policy), policy]));

  return (generated) => {
    const { namespace, name, annotations = {} } = generated.metadata;
    if (isKind(generated, AuthConfig)) return byConfig.get(`${namespace}/${name}`);
    const target = annotations[TARGET_ANNOTATION];
    if (target !== undefined) return model.find(TrafficTarget, namespace, target);
    if (annotations[CLOSES_ANNOTATION] === "*" && namespace) return model.find(Namespace, undefined, namespace);
    const route = routeNameOf(generated);
    return route === undefined ? byLabels.get(sourceByLabels(generated) ?? "") : model.find(Route, namespace, route);
  };
}
