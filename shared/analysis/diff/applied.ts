/** What `kubectl apply` would store for an object of a file, given the one that the cluster holds. */
import * as z from "zod";
import { Pod } from "../../cluster/core-kinds.ts";
import { isKind } from "../../cluster/kind.ts";
import type { KubeObject } from "../../cluster/object.ts";
import { equalJson, isJsonObject, member } from "../../patch/json.ts";
import { LAST_APPLIED } from "./objects.ts";

const textMap = z.record(z.string(), z.string()).optional();
const record = z.looseObject({ metadata: z.object({ labels: textMap, annotations: textMap }) });

function lastApplied({ metadata }: KubeObject): z.output<typeof record> | undefined {
  try {
    return record.safeParse(JSON.parse(metadata.annotations?.[LAST_APPLIED] ?? "")).data;
  } catch {
    return undefined;
  }
}

/** Whether `whole` has all that `part` says. It may have more, such as the API server's defaults. */
function includes(whole: unknown, part: unknown): boolean {
  if (Array.isArray(part)) {
    return Array.isArray(whole) && whole.length === part.length && part.every((item, at) => includes(whole[at], item));
  }
  if (!isJsonObject(part)) return whole === part || (part === null && whole === undefined);
  return isJsonObject(whole) && Object.entries(part).every(([key, value]) => includes(member(whole, key), value));
}

/** With no record of what was applied before, the file is taken to replace the object, so that no removal is missed. */
export function applied(file: KubeObject, live: KubeObject): KubeObject {
  const previous = lastApplied(live);
  const { metadata, status: _, ...content } = file;
  const { metadata: __, status: ___, ...previousContent } = previous ?? { metadata: {} };
  const merged = (key: "labels" | "annotations") => {
    const others = Object.entries(live.metadata[key] ?? {}).filter(
      ([name]) => previous && !previous.metadata[key]?.[name],
    );
    return { ...Object.fromEntries(others), ...metadata[key] };
  };
  // Admission adds much to a Pod, whose spec cannot change anyway.
  const staysAsItIs =
    isKind(live, Pod) ||
    (equalJson(previousContent, content) && includes(live, { ...content, apiVersion: live.apiVersion }));
  return {
    ...(staysAsItIs ? live : { ...content, status: live.status }),
    metadata: { ...live.metadata, labels: merged("labels"), annotations: merged("annotations") },
  };
}
