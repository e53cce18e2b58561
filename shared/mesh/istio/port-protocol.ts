/** What Istio takes a Service's port to speak: https://istio.io/latest/docs/ops/configuration/traffic-management/protocol-selection/ */

const HTTP_PROTOCOLS = ["http", "http2", "http_proxy", "grpc", "kubernetes.io/h2c", "kubernetes.io/ws"];
const TCP_PROTOCOLS = ["tcp", "tls", "https", "mongo", "mysql", "redis", "kubernetes.io/wss"];

/** On the ports of SMTP, DNS, MySQL and MongoDB the server may speak first, so Istio does not wait to see the protocol. */
const SERVER_FIRST_PORTS = [25, 53, 3306, 27017];

/** `detected` means that the proxy looks at the first bytes of each connection. */
export type PortProtocol = "http" | "tcp" | "detected";

export function readPortProtocol(port: { name: string; port: number; appProtocol?: string | null }): PortProtocol {
  const [declared = ""] = (port.appProtocol ?? port.name).toLowerCase().split("-");
  if (HTTP_PROTOCOLS.includes(declared)) return "http";
  return TCP_PROTOCOLS.includes(declared) || SERVER_FIRST_PORTS.includes(port.port) ? "tcp" : "detected";
}
