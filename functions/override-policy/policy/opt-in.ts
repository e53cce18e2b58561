/** The label with which an object asks for overrides, and for validations that have no selector. */
export const OPT_IN_LABEL = "kinitiras.kcloudlabs.io/webhook";
export const OPTED_IN = { matchLabels: { [OPT_IN_LABEL]: "enabled" } };

interface LabelTerms {
  labels: readonly { key: string; operator: string; values?: readonly string[] }[];
}

/** Whether a policy's selector matches only objects that have the label. */
export function requiresOptIn({ labels }: LabelTerms): boolean {
  return labels.some(
    ({ key, operator, values = [] }) =>
      key === OPT_IN_LABEL && operator === "In" && values.every((value) => value === "enabled"),
  );
}

/** Whether a validation applies to objects without the label too. */
export function isEnforced({ selectors }: { selectors: readonly unknown[] }, optIn: boolean): boolean {
  return !optIn || selectors.length > 0;
}
