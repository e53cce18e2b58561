/** The annotation by which a generated object names the policies that it comes from. Clusters store it. */
import * as z from "zod";
import type { KubeObject } from "../../cluster/object.ts";
import { TARGET_KINDS } from "./schema.ts";

export const SOURCES_ANNOTATION = "meshwright.io/sources";

/** On a route's EnvoyFilter, it names the route. */
export const ROUTE_ANNOTATION = "meshwright.io/route";

const source = z.object({
  namespace: z.string(),
  name: z.string(),
  target: z.object({ kind: z.enum(TARGET_KINDS), name: z.string(), sectionName: z.string().optional() }),
  /** On an AuthConfig of v1 policies, the ids of the parts that this policy gives it. */
  parts: z.array(z.string()).optional(),
});

const sources = z.array(source);

/** A policy, and the target in its namespace that it held when the object was written. */
export type Source = z.output<typeof source>;

export type TargetReference = Source["target"];

export function readSources({ metadata }: KubeObject): Source[] {
  try {
    return sources.parse(JSON.parse(metadata.annotations?.[SOURCES_ANNOTATION] ?? "[]"));
  } catch {
    // Only a hand edit gives such an annotation, and the next pass reverts it.
    return [];
  }
}
