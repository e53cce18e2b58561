/** SMI's kinds, each with its last release first. */
import { defineKind } from "../../../shared/cluster/kind.ts";

export const TrafficTarget = defineKind({
  group: "access.smi-spec.io",
  versions: ["v1alpha3", "v1alpha4", "v1alpha2", "v1alpha1"],
  kind: "TrafficTarget",
  plural: "traffictargets",
});

export const HTTPRouteGroup = defineKind({
  group: "specs.smi-spec.io",
  versions: ["v1alpha4", "v1alpha3", "v1alpha2", "v1alpha1"],
  kind: "HTTPRouteGroup",
  plural: "httproutegroups",
});

export const TCPRoute = defineKind({ ...HTTPRouteGroup, kind: "TCPRoute", plural: "tcproutes" });
