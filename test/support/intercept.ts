import type { Cluster } from "../../shared/cluster/cluster.ts";
import type { Kind } from "../../shared/cluster/kind.ts";

export const WRITE_VERBS = ["create", "update", "patch", "delete"] as const;

export interface Call {
  verb: "get" | "list" | (typeof WRITE_VERBS)[number];
  kind: Kind;
  namespace?: string;
  name?: string;
  /** After the kind, as the `Cluster` method takes them. */
  args: unknown[];
}

/** May delay a call, fail it, or fail after `proceed` has made it. */
export type Interceptor = (call: Call, proceed: () => Promise<unknown>) => Promise<unknown>;

export const isWrite = ({ verb }: Call) => verb !== "get" && verb !== "list";

/** The same cluster, with every call but `watch` going through `interceptor`. */
export function intercept(cluster: Cluster, interceptor: Interceptor): Cluster {
  const through =
    (verb: Call["verb"]) =>
    (kind: Kind, ...args) => {
      const { namespace, name } = args[0]?.metadata ?? args[0] ?? {};
      return interceptor({ verb, kind, namespace, name, args }, () => cluster[verb](kind, ...args));
    };
  const methods = (["get", "list", ...WRITE_VERBS] as const).map((verb) => [verb, through(verb)]);
  return {
    ...Object.fromEntries(methods),
    watch: (kind, options) => cluster.watch(kind, options),
    resources: cluster.resources?.bind(cluster),
  };
}
