/** Every version of TrafficTarget, read into one shape. */
import * as z from "zod";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { isJsonObject } from "../../../shared/patch/json.ts";
import { list, optional, underSpec, versionedReader } from "./versions.ts";

const subject = z.strictObject({ kind: z.string(), name: z.string(), namespace: optional(z.string()) });

const routeReference = z.strictObject({
  // A misspelt kind cannot be skipped: without its HTTPRouteGroup, a TCPRoute grants every request.
  kind: z.enum(["HTTPRouteGroup", "TCPRoute", "UDPRoute"]),
  name: z.string(),
  matches: optional(z.array(z.string())),
});

export type Subject = z.output<typeof subject>;
export type RouteReference = z.output<typeof routeReference>;

export interface Target {
  destination: Subject & { port?: number };
  sources: Subject[];
  rules: RouteReference[];
}

const port = z.union([z.int(), z.string().regex(/^\d+$/).transform(Number)], { error: "expected a port number" });
const subjectWithPort = subject.extend({ port: optional(port) });
const sources = list(subject);
const rules = list(routeReference);
const current = underSpec(z.strictObject({ destination: subject, sources, rules }));

export const readTarget = versionedReader<Target>({
  v1alpha1: z
    .strictObject({ destination: subjectWithPort, sources, specs: rules })
    .transform(({ specs, ...target }) => ({ ...target, rules: specs })),
  v1alpha2: underSpec(z.strictObject({ destination: subjectWithPort, sources, rules })),
  v1alpha3: current,
  v1alpha4: current,
});

const looseSubject = z.object(subject.shape);

/** Reads only the destination of an unreadable target, wherever any version keeps it, so that it can be closed. */
export function salvageDestination({ spec, destination }: KubeObject): Subject | undefined {
  return looseSubject.safeParse((isJsonObject(spec) && spec.destination) || destination).data;
}
