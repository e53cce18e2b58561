/** The one Limitador that counts requests: finding it, watching it, and where sidecars reach it. */
import * as z from "zod";
import { type KubeObject, type ObjectName, qualifiedName } from "../../../shared/cluster/object.ts";
import { ifServed, type Reader } from "../../../shared/cluster/reader.ts";
import { Limitador } from "../../../shared/mesh/limitador/kinds.ts";
import type { Scope, Watch } from "../../../shared/reconcile/reconciler.ts";
import { type Parsed, parse } from "../../../shared/runtime/parse.ts";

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
