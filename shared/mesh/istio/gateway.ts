/** The servers of Istio's own Gateway kind: https://istio.io/latest/docs/reference/config/networking/gateway/ */
import * as z from "zod";
import type { KubeObject } from "../../cluster/object.ts";
import { type Parsed, parse } from "../../runtime/parse.ts";

const server = z.object({
  port: z.object({ number: z.int(), protocol: z.string().transform((name) => name.toUpperCase()) }),
  hosts: z.array(z.string()),
  tls: z.looseObject({ httpsRedirect: z.boolean().nullish(), mode: z.string().nullish() }).nullish(),
});
const gatewaySpec = z.object({
  selector: z.record(z.string(), z.string()).nullish(),
  servers: z
    .array(server)
    .nullish()
    .transform((servers) => servers ?? []),
});

export type Server = z.output<typeof server>;

export function readIstioGateway({ spec }: KubeObject): Parsed<z.output<typeof gatewaySpec>> {
  return parse(gatewaySpec, spec ?? {});
}

/** Returns the scheme of a server that reads HTTP. One that passes TLS through, or takes other protocols, has none. */
export function findScheme({ port, tls }: Server): "http" | "https" | undefined {
  if (["HTTP", "HTTP2", "GRPC", "GRPC-WEB"].includes(port.protocol)) return "http";
  const terminatesTls = tls?.mode && !tls.mode.endsWith("PASSTHROUGH");
  return port.protocol === "HTTPS" && terminatesTls ? "https" : undefined;
}

/**
 * A host may begin with the namespace whose VirtualServices can use it: `shop/a.example`, or `./a.example` for the
 * Gateway's own. Without `namespace`, this lists them all.
 */
export function listServerHosts({ hosts }: Server, gateway: KubeObject, namespace?: string): string[] {
  return hosts.flatMap((written) => {
    const [host = "", owner = "*"] = written.toLowerCase().split("/").reverse();
    const admitted = owner === "." ? gateway.metadata.namespace : owner;
    return namespace === undefined || admitted === "*" || admitted === namespace ? host : [];
  });
}
