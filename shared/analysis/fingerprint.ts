import { createHash } from "node:crypto";
import { canonicalJson } from "../patch/canonical-json.ts";

/** Teams store fingerprints in meshwright.yaml to accept a finding, so the same parts must give the same one in every release. */
export function takeFingerprint(...parts: unknown[]): string {
  return createHash("sha256").update(canonicalJson(parts)).digest("hex").slice(0, 16);
}
