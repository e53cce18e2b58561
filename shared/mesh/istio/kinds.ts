import { defineKind } from "../../cluster/kind.ts";

const authentication = (kind: string) =>
  defineKind({ group: "security.istio.io", versions: ["v1", "v1beta1"], kind, plural: `${kind.toLowerCase()}s` });

export const PeerAuthentication = authentication("PeerAuthentication");
export const RequestAuthentication = authentication("RequestAuthentication");

const networking = (kind: string) =>
  defineKind({
    group: "networking.istio.io",
    versions: ["v1", "v1beta1", "v1alpha3"],
    kind,
    plural: `${kind.toLowerCase()}s`,
  });

export const IstioGateway = networking("Gateway");
export const VirtualService = networking("VirtualService");
export const DestinationRule = networking("DestinationRule");
export const Sidecar = networking("Sidecar");
