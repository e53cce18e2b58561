/** Other projects' CRDs and examples are tested where they lie beside the checkout, and never copied into it. */
import { existsSync } from "node:fs";
import { join } from "node:path";

const REFERENCE = join(import.meta.dir, "../../../shared");

export const hasReference = existsSync(join(REFERENCE, "samples"));

/** @example referencePath("samples/route/cases") */
export function referencePath(...parts: string[]): string {
  return join(REFERENCE, ...parts);
}
