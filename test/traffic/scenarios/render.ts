/** The functions' cases, as a source of generated objects. */
import { authPolicy } from "../../../functions/auth-policy/function.ts";
import { route } from "../../../functions/route/function.ts";
import { trafficTarget } from "../../../functions/traffic-target/function.ts";
import { GATEWAY_LABEL } from "../../../shared/mesh/istio/workload.ts";
import { casesOf, expectCase } from "../../support/cases.ts";
import { Harness } from "../../support/harness.ts";

export function everyCase() {
  return Object.entries({ "traffic-target": trafficTarget, "auth-policy": authPolicy, route }).flatMap(
    ([name, factory]) =>
      casesOf(name)
        .map((sample) => ({ title: `${name}/${sample.name}`, factory, sample }))
        .sort((a, b) => a.title.localeCompare(b.title)),
  );
}

/** The real function's cluster at the end of a case. In memory, so that istiod cannot change the case's statuses. */
export async function render(factory, sample): Promise<Harness> {
  const mesh = new Harness([factory]);
  await expectCase(mesh, sample);
  return mesh;
}

/** The object as another cluster can take it. */
export function portable({ metadata: { namespace, name, labels, annotations }, status: _, ...object }) {
  return { ...object, metadata: { namespace, name, labels, annotations } };
}

/** A sidecar or a gateway for each distinct target of these AuthorizationPolicies and EnvoyFilters. */
export function workloadsOf(objects) {
  const workloads = objects.map(({ metadata: { namespace }, spec }) => {
    const labels = spec.selector?.matchLabels ?? spec.workloadSelector?.labels ?? {};
    const gateway = spec.targetRefs?.[0].name ?? labels[GATEWAY_LABEL];
    return gateway ? { namespace, gateway } : { namespace, account: "app", labels };
  });
  return [...new Map(workloads.map((workload) => [JSON.stringify(workload), workload])).values()];
}
