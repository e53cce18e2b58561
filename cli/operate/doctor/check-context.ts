/** What the checks of one function start from. */
import { type Kind, resourceName } from "../../../shared/cluster/kind.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { ifServed, type Reader } from "../../../shared/cluster/reader.ts";
import { cached } from "../../../shared/runtime/collections.ts";
import type { Deployed } from "../installation.ts";

export interface CheckContext extends Deployed {
  reader: Reader;
  namespace: string;
  now: number;
  /** The versions of a kind that the cluster serves and the function understands, the preferred one first. */
  servedVersions(kind: Kind): Promise<string[]>;
  /** The function's installed objects of a kind. */
  installed(kind: Kind): Promise<KubeObject[]>;
}

/** Many checks ask the same, and each is answered once. */
export function rememberingReader(reader: Reader): Reader {
  const lists = new Map<string, Promise<KubeObject[]>>();
  const answers = new Map<string, Promise<boolean>>();
  const keyOf = (kind: Kind, selection: unknown) => JSON.stringify([resourceName(kind), kind.versions, selection]);
  return {
    get: reader.get,
    list: (kind, selection) => cached(lists, keyOf(kind, selection), () => reader.list(kind, selection)),
    exists: (kind, selection) => cached(answers, keyOf(kind, selection), () => reader.exists(kind, selection)),
  };
}

export async function servedVersions(reader: Reader, kind: Kind): Promise<string[]> {
  const answers = await Promise.all(
    kind.versions.map((version) => ifServed(reader.exists({ ...kind, versions: [version] }))),
  );
  return kind.versions.filter((_, index) => answers[index] !== undefined);
}

export const kubectlName = ({ metadata }: KubeObject, kind: Kind) =>
  `${resourceName(kind)} ${metadata.name} --namespace ${metadata.namespace}`;
