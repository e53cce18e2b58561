import { defineKind } from "../../cluster/kind.ts";

export const GATEWAY_GROUP = "gateway.networking.k8s.io";

const base = { group: GATEWAY_GROUP, versions: ["v1", "v1beta1"] } as const;

export const GatewayClass = defineKind({ ...base, kind: "GatewayClass", plural: "gatewayclasses", namespaced: false });
export const Gateway = defineKind({ ...base, kind: "Gateway", plural: "gateways" });
export const HTTPRoute = defineKind({ ...base, kind: "HTTPRoute", plural: "httproutes" });
export const GRPCRoute = defineKind({ ...base, versions: ["v1"], kind: "GRPCRoute", plural: "grpcroutes" });
export const ReferenceGrant = defineKind({
  ...base,
  versions: ["v1beta1", "v1"],
  kind: "ReferenceGrant",
  plural: "referencegrants",
});
export const ListenerSet = defineKind({ ...base, versions: ["v1"], kind: "ListenerSet", plural: "listenersets" });

/** The experimental form of a ListenerSet, which Istio reads before 1.30. */
export const XListenerSet = defineKind({
  group: "gateway.networking.x-k8s.io",
  versions: ["v1alpha1"],
  kind: "XListenerSet",
  plural: "xlistenersets",
});
