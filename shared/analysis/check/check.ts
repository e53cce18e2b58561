/** Finds the policies and routes that cannot do what they say, and what is open to the outside. */
import { compareText } from "../../cluster/object.ts";
import type { Model } from "../model.ts";
import { checkBackends } from "./dead-backends.ts";
import { checkEnforcement, checkOtherSelectors } from "./enforcement.ts";
import { type CheckFinding, toFinding } from "./finding.ts";
import { checkOpenness } from "./open.ts";
import { checkPolicyShadows, checkRouteShadows } from "./shadows.ts";
import { checkValues } from "./values.ts";

/** Errors come first, and within each severity the order is that of the files. */
export function check(model: Model): CheckFinding[] {
  // The functions report on their own protections, so of generated policies only the grants are looked at.
  const policies = model.policies.all.filter(({ object, action }) => !model.isGenerated(object) || action === "ALLOW");
  const valueFaults = new Map(policies.map((policy) => [policy, checkValues(model, policy)]));
  const faults = [
    ...policies.flatMap((policy) => checkEnforcement(model, policy)),
    ...[...valueFaults.values()].flat(2),
    ...checkOtherSelectors(model),
    ...checkPolicyShadows(model, (policy, index) =>
      Boolean(valueFaults.get(policy)?.[index]?.some(({ severity }) => severity === "error")),
    ),
    ...checkRouteShadows(model),
    ...checkBackends(model),
    ...checkOpenness(model),
  ];
  // An object with an unreadable action stands for three policies, and one input may have several generated objects.
  const findings = new Map(
    faults.map((fault) => toFinding(model, fault)).map((each) => [each.fingerprint + each.message, each]),
  );
  return [...findings.values()].sort(
    (a, b) =>
      compareText(a.severity, b.severity) || compareText(a.file ?? "", b.file ?? "") || (a.line ?? 0) - (b.line ?? 0),
  );
}
