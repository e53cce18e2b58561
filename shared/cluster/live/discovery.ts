/** Which version of a kind the cluster serves. */
import * as z from "zod";
import type { ApiResource } from "../cluster.ts";
import { KindNotServedError } from "../errors.ts";
import type { Kind } from "../kind.ts";
import { versionPath } from "./paths.ts";
import type { Transport } from "./transport.ts";
import { expectShape, readFailure } from "./wire.ts";

const groupList = z.object({
  kind: z.literal("APIGroupList"),
  groups: z.array(z.object({ name: z.string(), versions: z.array(z.object({ version: z.string() })) })),
});

const resourceList = z.object({
  kind: z.literal("APIResourceList"),
  resources: z.array(
    z.object({ name: z.string(), kind: z.string().default(""), namespaced: z.boolean().default(true) }),
  ),
});

/**
 * The first of `kind.versions` that is served. "Not served" rests on lists that lack the kind and never on a 404,
 * which a proxy could have sent: callers take it to mean that no such objects exist.
 */
export async function discoverVersion(transport: Transport, kind: Kind, signal?: AbortSignal): Promise<string> {
  const read = async <T>(path: string, schema: z.ZodType<T>): Promise<T> => {
    const reply = await transport.send({ method: "GET", path, signal });
    const body = await reply.json();
    if (!reply.ok) throw readFailure(reply.status, body);
    return expectShape(schema, body, `the discovery document ${path}`);
  };

  let offered = ["v1"];
  if (kind.group) {
    const { groups } = await read("/apis", groupList);
    offered = groups.find(({ name }) => name === kind.group)?.versions.map(({ version }) => version) ?? [];
  }
  for (const version of kind.versions.filter((known) => offered.includes(known))) {
    const { resources } = await read(versionPath(kind, version), resourceList);
    if (resources.some(({ name }) => name === kind.plural)) return version;
  }
  throw new KindNotServedError(kind);
}

/** None when the API version is not served. */
export async function discoverResources(
  transport: Transport,
  apiVersion: string,
  signal?: AbortSignal,
): Promise<ApiResource[]> {
  const steps = apiVersion.split("/");
  if (steps.length > 2 || !steps.every((step) => /^[a-z0-9][a-z0-9.-]*$/.test(step))) return [];
  const path = `/${steps.length > 1 ? "apis" : "api"}/${apiVersion}`;
  const reply = await transport.send({ method: "GET", path, signal });
  const body = await reply.json();
  if (reply.status === 404) return [];
  if (!reply.ok) throw readFailure(reply.status, body);
  return expectShape(resourceList, body, `the discovery document ${path}`).resources;
}
