/** What `check` reports. */
import { describeObject, type KubeObject } from "../../cluster/object.ts";
import { takeFingerprint } from "../fingerprint.ts";
import type { Model } from "../model.ts";
import type { Query } from "../query.ts";

/** docs/who-can.md lists these, and users may depend on them. */
export const CHECK_CODES = [
  "invalid-policy",
  "selects-nothing",
  "not-enforced",
  "http-at-layer-4",
  "undeclared-provider",
  "impossible-value",
  "unknown-caller",
  "service-port",
  "no-token-verifier",
  "rule-matches-nothing",
  "shadowed-rule",
  "dead-backend",
  "open-to-outside",
  "statement-broken",
  "statement-undecided",
] as const;

export interface CheckFinding {
  /** An error is certain. A warning may be meant, or may be explained by objects that are not in the files. */
  severity: "error" | "warning";
  code: (typeof CHECK_CODES)[number];
  fingerprint: string;
  /** The object or the statement concerned. */
  subject: string;
  message: string;
  file?: string;
  line?: number;
  /** A request that shows it, for `explain`. */
  example?: Query;
}

/** A fault in one object. */
export interface Fault extends Pick<CheckFinding, "severity" | "code" | "message" | "example"> {
  object: KubeObject;
  /** Tells it from the object's other faults of this code. It holds no index, since rules get reordered. */
  about?: unknown;
}

/** A fault in a generated object is reported on the input that it was made for. */
export function toFinding(model: Model, { object, about = "", ...fault }: Fault): CheckFinding {
  const written = model.findSource(object) ?? object;
  const subject = describeObject(written);
  return { ...fault, subject, fingerprint: takeFingerprint(fault.code, subject, about), ...model.originOf(written) };
}
