import { defineKind } from "../../cluster/kind.ts";

export const GATEWAY_GROUP = "gateway.networking.k8s.io";

const base = { group: GATEWAY_GROUP, versions: ["v1", "v1beta1"] } as const;

export const GatewayClass = defineKind({ ...base, kind: "GatewayClass", plural: "gatewayclasses", namespaced: false });
export const Gateway = defineKind({ ...base, kind: "Gateway", plural: "gateways" });
export const HTTPRoute = defineKind({ ...base, kind: "HTTPRoute", plural: "httproutes" });
