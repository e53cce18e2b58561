/** Recognizes the kinds that bear on who can reach what by their names alone, for text that cannot be read as objects. */

const ACCESS_KINDS = [
  String.raw`\w*(?:Authorization|Network|Auth|RateLimit|Security|Override|Validate)Policy`,
  "(?:Peer|Request)Authentication|AuthConfig|Limitador|TrafficTarget|HTTPRouteGroup|ServiceRole(?:Binding)?",
  "(?:HTTP|GRPC|TCP|TLS|UDP)?Route|Gateway(?:Class)?|X?ListenerSet|ReferenceGrant|Ingress",
  "VirtualService|DestinationRule|ServiceEntry|Sidecar|EnvoyFilter|WasmPlugin|IstioOperator",
  "Service|Namespace|Pod|Deployment|StatefulSet|DaemonSet|ReplicaSet|Job|CronJob|Rollout",
  "HelmRelease|Application(?:Set)?|Kustomization|Component",
].join("|");

const WHOLE_NAME = new RegExp(`^(?:${ACCESS_KINDS})$`, "i");
/** It matches `kind: Service` in YAML, and its like in JSON, Jsonnet, CUE and Terraform. */
const KIND_FIELD = new RegExp(String.raw`\bkind["']?\s*[:=]+\s*["']?(?:${ACCESS_KINDS})\b`);

export function isAccessKind(kind: string): boolean {
  return WHOLE_NAME.test(kind);
}

export function declaresAccessKind(text: string): boolean {
  return KIND_FIELD.test(text);
}
