/**
 * A pod's own subject tries every request from every caller, sent as a sidecar sends it to a Service with no routes. This
 * lists the other ways by which a caller's own proxy can get a request further than it did:
 *
 * - A Service's routes in the mesh stop refusing a request, rewrite it, or send it elsewhere.
 * - A sidecar sends a request for a pod's address in plaintext. NetworkPolicies then know the caller, and Istio does not.
 *
 * Each is listed only where the pods' subjects may not show all that it gains, so that an edit is not reported twice.
 */
import { Service } from "../../cluster/core-kinds.ts";
import { qualifiedName } from "../../cluster/object.ts";
import { cached, unique } from "../../runtime/collections.ts";
import { findService } from "../backends.ts";
import { areSame, EffectCompiler } from "../effects.ts";
import { type AssumedMode, fromEachCaller } from "../hops/callers.ts";
import { always, deny } from "../hops/hop.ts";
import { networkHops } from "../hops/network.ts";
import { destinationHops, findWorkloads } from "../hops/pods.ts";
import { hasMeshRoutes } from "../hops/service.ts";
import type { Model } from "../model.ts";
import type { Destination } from "../query.ts";
import type { LabelledFormulas } from "../solver/search.ts";
import type { NamedDestination } from "./other-destinations.ts";

/** While the routes lead each request where they did, whatever it gains there shows at the pods. */
export function listReroutedServices(before: Model, after: Model): NamedDestination[] {
  const compiler = new EffectCompiler({ onlyHttp: false, stopsAtPods: true });
  return after.ofKind(Service).flatMap((service) => {
    const earlier = findService(before, service.metadata)?.object;
    if (!earlier || !(hasMeshRoutes(before, earlier) || hasMeshRoutes(after, service))) return [];
    const name = qualifiedName(service.metadata);
    const destination = { to: `Service/${name}`, name: `Service ${name}` };
    const compileRouting = (model: Model) => compiler.compile(destinationHops(model, destination));
    return areSame(compileRouting(before), compileRouting(after)) ? [] : destination;
  });
}

/**
 * Returns a test of whether calls to a destination's pod addresses need a search of their own. An ambient caller fares
 * there as at the Service, and any other as one from outside does. That leaves the callers that a NetworkPolicy tells
 * from those outside, and those that join or leave ambient mode.
 */
export function createAddressTest(before: Model, after: Model): (earlier: Destination, later: Destination) => boolean {
  const compiler = new EffectCompiler({ onlyHttp: false });
  const compiled = new Map<string, LabelledFormulas>();
  const compileAmbientCallers = (model: Model, assumed: AssumedMode) =>
    cached(compiled, `${model === before} ${assumed}`, () =>
      compiler.compile(
        fromEachCaller(model, assumed, (mode) => (mode === "ambient" ? [always({ next: deny("") })] : [])),
      ),
    );
  const describeSide = (model: Model, destination: Destination) => {
    const pods = findWorkloads(model, destination);
    const modes = unique(pods.map(({ mesh }): AssumedMode => (mesh.mode === "ambient" ? "ambient" : "sidecar")));
    return {
      isIsolated: pods.some((pod) => networkHops(model, pod, "TCP").length > 0),
      ambientCallers: modes.map((assumed) => compileAmbientCallers(model, assumed)),
    };
  };
  return (earlier, later) => {
    const [was, is] = [describeSide(before, earlier), describeSide(after, later)];
    const movesCallers = was.ambientCallers.some((old) => is.ambientCallers.some((now) => !areSame(old, now)));
    return was.isIsolated || is.isIsolated || movesCallers;
  };
}
