/** The one Limitador that counts requests: finding it, watching it, and where proxies reach it. */
import * as z from "zod";
import { broken, type Fault } from "../../app/fault.ts";
import { describeObject, type KubeObject, type ObjectName, qualifiedName } from "../../cluster/object.ts";
import { ifServed, type Reader } from "../../cluster/reader.ts";
import type { JsonObject } from "../../patch/json.ts";
import type { Scope, Watch } from "../../reconcile/reconciler.ts";
import { type Parsed, parse, summarize } from "../../runtime/parse.ts";
import { Limitador } from "./kinds.ts";

const DEFAULT_GRPC_PORT = 8081;

export interface FoundLimitador {
  /** Whether the cluster has the CRD. */
  served: boolean;
  object: KubeObject | undefined;
}

export interface Address {
  host: string;
  port: number;
}

export async function findLimitador(reader: Reader, name: ObjectName): Promise<FoundLimitador> {
  // A list, since only a list's version lets the engine skip the events that it has already seen.
  const found = await ifServed(reader.list(Limitador, name));
  return { served: found !== undefined, object: found?.[0] };
}

/** Other Limitadors touch no scope. */
export function watchLimitador(name: ObjectName, touched: readonly Scope[] | "all"): Watch {
  return {
    kind: Limitador,
    optional: true,
    scopes: (changed) => (qualifiedName(changed) === qualifiedName(name) ? touched : []),
  };
}

const grpcListener = z.object({ port: z.int().min(1).max(65535).optional() });
const addressFields = z.object({
  spec: z.object({ listener: z.object({ grpc: grpcListener.optional() }).optional() }).optional(),
  status: z.object({ service: z.object({ host: z.string().optional() }).optional() }).optional(),
});

export function readAddress(limitador: KubeObject): Parsed<Address> {
  const fields = parse(addressFields, limitador);
  if (!fields.ok) return fields;
  const { name, namespace } = limitador.metadata;
  const host = fields.value.status?.service?.host || `limitador-${name}.${namespace}.svc.cluster.local`;
  return { ok: true, value: { host, port: fields.value.spec?.listener?.grpc?.port ?? DEFAULT_GRPC_PORT } };
}

const PROTOCOL_OPTIONS = "envoy.extensions.upstreams.http.v3.HttpProtocolOptions";

/** Envoy sends the cluster's name as `:authority`, and Limitador rejects the `|` in the names that Istio gives. */
export function emitLimitadorCluster(name: string, { host, port }: Address): JsonObject {
  const endpoint = { address: { socket_address: { address: host, port_value: port } } };
  return {
    name,
    type: "STRICT_DNS",
    connect_timeout: "1s",
    lb_policy: "ROUND_ROBIN",
    typed_extension_protocol_options: {
      [PROTOCOL_OPTIONS]: {
        "@type": `type.googleapis.com/${PROTOCOL_OPTIONS}`,
        explicit_http_config: { http2_protocol_options: {} },
      },
    },
    load_assignment: { cluster_name: name, endpoints: [{ lb_endpoints: [{ endpoint }] }] },
  };
}

/** For `doctor`. `users` are the objects that need the Limitador. */
export async function requireLimitador(
  reader: Reader,
  limitador: ObjectName,
  users: readonly KubeObject[],
  consequence: string,
): Promise<Fault[]> {
  if (users.length === 0 || (await findLimitador(reader, limitador)).object) return [];
  const problem = `Limitador ${qualifiedName(limitador)} does not exist, so ${consequence}: ${summarize(users.map(describeObject))}.`;
  const remedy = "Run Limitador 2.3 or later with its operator, or name yours in MESHWRIGHT_LIMITADOR.";
  return [broken("LimitadorNotFound", problem, remedy)];
}
