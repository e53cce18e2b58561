/** What the measured programs read from: a real API server, or lists of fixed objects. */
import { readFileSync } from "node:fs";
import { connectCluster } from "../../shared/cluster/live/connect.ts";
import { MemoryCluster } from "../../shared/cluster/memory/memory-cluster.ts";
import type { KubeObject } from "../../shared/cluster/object.ts";
import { guessedPlural } from "../../shared/deploy/source-groups.ts";
import { ControlPlane } from "../support/api-server/control-plane.ts";
import { installCrds } from "../support/api-server/crds.ts";
import type { Product } from "./product.ts";

const LIST = /^\/(?:api|apis\/([^/]+))\/([^/]+)(?:\/namespaces\/([^/]+))?\/([^/]+)$/;

export async function realApi(crds: object[]) {
  const plane = new ControlPlane();
  await plane.start();
  const { url, etcdUrl, token, kubeconfig } = plane;
  const cluster = connectCluster({ env: { KUBECONFIG: kubeconfig } });
  await installCrds(cluster, crds);
  const ca = readFileSync(plane.caFile, "utf8");
  return { url, etcdUrl, token, ca, kubeconfig, cluster, [Symbol.asyncDispose]: () => plane.stop() };
}

/**
 * For rows that time only our own process, and that would otherwise spend minutes on filling etcd. Its watches stay
 * silent. It refuses whatever is not a list, and keeps such requests in `refused`.
 */
export function fixedApi({ tls }: Product, objects: KubeObject[]) {
  const cluster = new MemoryCluster();
  cluster.load(objects);
  const kinds = new Map(objects.map(({ kind }) => [kind === "Gateway" ? "gateways" : guessedPlural(kind), kind]));
  const refused: string[] = [];

  async function answer({ method, url }: Request): Promise<Response> {
    const { pathname, searchParams } = new URL(url);
    const [isList, group = "", version, namespace, plural] = LIST.exec(pathname) ?? [];
    if (method !== "GET" || !isList) {
      refused.push(`${method} ${pathname}`);
      return Response.json({ kind: "Status", reason: "Forbidden", message: "lists only" }, { status: 403 });
    }
    const { watch, limit, fieldSelector, ...query } = Object.fromEntries(searchParams);
    if (watch) return new Response(new ReadableStream({ start: (stream) => stream.enqueue("\n") }));
    const kind = { group, versions: [version], plural, kind: kinds.get(plural) ?? plural, namespaced: !!namespace };
    const name = fieldSelector?.replace("metadata.name=", "");
    const { items, ...metadata } = await cluster.list(kind, { ...query, namespace, name, limit: Number(limit) });
    return Response.json({ apiVersion: group ? `${group}/${version}` : version, metadata, items });
  }

  const { cert, key, ca } = tls;
  const server = Bun.serve({ hostname: "127.0.0.1", port: 0, idleTimeout: 0, tls: { cert, key }, fetch: answer });
  return { url: server.url.origin, token: "unchecked", ca, refused, [Symbol.asyncDispose]: () => server.stop(true) };
}
