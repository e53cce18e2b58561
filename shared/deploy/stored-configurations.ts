/** A function's webhook configurations, as the cluster has them. */
import * as z from "zod";
import { CONFIGURATION_KINDS } from "../admission/configuration.ts";
import { PHASES, type Phase } from "../admission/request.ts";
import type { KubeObject } from "../cluster/object.ts";
import type { Reader } from "../cluster/reader.ts";
import { installNames } from "./names.ts";

const texts = z.array(z.string()).default([]);

const entry = z.object({
  clientConfig: z.object({
    caBundle: z.string().optional(),
    service: z.object({ namespace: z.string(), name: z.string() }).optional(),
  }),
  objectSelector: z.object({ matchLabels: z.record(z.string(), z.string()).optional() }).optional(),
  rules: z.array(z.object({ apiGroups: texts, apiVersions: texts, resources: texts, operations: texts })).default([]),
});

export interface Configuration {
  phase: Phase;
  object: KubeObject;
  entries: z.output<typeof entry>[];
}

export function parseConfiguration(phase: Phase, object: KubeObject): Configuration {
  return { phase, object, entries: z.array(entry).parse(object.webhooks ?? []) };
}

/** With `manualConfiguration`, those that were applied by hand in version 0.1.0. */
export async function readConfigurations(
  reader: Reader,
  functionName: string,
  which: "configuration" | "manualConfiguration" = "configuration",
): Promise<Configuration[]> {
  const name = installNames(functionName)[which];
  const found = PHASES.map(async (phase) =>
    (await reader.list(CONFIGURATION_KINDS[phase], { name })).map((object) => parseConfiguration(phase, object)),
  );
  return (await Promise.all(found)).flat();
}
