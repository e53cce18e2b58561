/** Cuts a v1 policy into its parts. Each keeps its own mistakes, which close only the paths on which it stays in force. */
import * as z from "zod";
import { type KubeObject, parseVersion } from "../../../shared/cluster/object.ts";
import { listSecretUses, type SecretUses } from "../../../shared/mesh/authorino/secrets.ts";
import { BEFORE_AUTH, compileWhen, listAttributes } from "../../../shared/mesh/cel/compile.ts";
import type { Expression } from "../../../shared/mesh/cel/expression.ts";
import { findSlip } from "../../../shared/mesh/cel/slips.ts";
import { parseCel } from "../../../shared/mesh/cel/text.ts";
import { type Mergeable, WHEN } from "../../../shared/mesh/kuadrant/effective-policy.ts";
import { createSpecReader } from "../../../shared/mesh/kuadrant/read-spec.ts";
import { findBody } from "../../../shared/mesh/kuadrant/schema.ts";
import type { TargetReference } from "../../../shared/mesh/kuadrant/sources.ts";
import type { Problem } from "../../../shared/mesh/kuadrant/status.ts";
import { type Placement, placePolicy } from "../../../shared/mesh/kuadrant/targets.ts";
import type { Topology } from "../../../shared/mesh/routing/nodes.ts";
import { isJsonObject } from "../../../shared/patch/json.ts";
import { type Finding, warning } from "../../../shared/reconcile/plan.ts";
import { summarize } from "../../../shared/runtime/parse.ts";
import { findSelectorProblem } from "../policy/attributes.ts";
import { checkConditions, checkRule, type PatternReference, warnOfEmptySelectors } from "../policy/checks.ts";
import { V1_RULES } from "../policy/rules-schema.ts";
import { listRules, type NamedRule } from "../policy/sections.ts";
import { DENIAL_RESPONSES, specSchema, type V1Spec } from "./schema.ts";

/** With the value `own`, the policy's Secrets are in its own namespace and not in the shared one. */
export const SECRETS_ANNOTATION = "meshwright.io/secrets";

export interface Part {
  /** Where it is in its policy. */
  field: string;
  /** Where it goes in an AuthConfig's `spec`, and what is put there. The `when` list has no such place. */
  content?: { path: readonly string[]; value: unknown };
  /** The `when` list, as the gateway evaluates it. */
  condition?: Expression;
  problems: readonly Problem[];
  references?: readonly PatternReference[];
  secrets?: SecretUses;
  /** The header or the key of Envoy's metadata that a rule of the response sets, as messages name it. */
  sets?: string;
}

export interface V1Policy extends Mergeable, Placement {
  object: KubeObject;
  parts: ReadonlyMap<string, Part>;
  usesOwnSecrets: boolean;
  warnings: readonly Finding[];
}

export function isV1({ apiVersion }: Pick<KubeObject, "apiVersion">): boolean {
  return parseVersion(apiVersion) === "v1";
}

const readSpec = createSpecReader(specSchema);

const merging = z.object({ strategy: z.literal("merge") });
const asInvalid = (problem: string): Problem => ({ reason: "Invalid", problem });

export function readV1Policy(
  object: KubeObject,
  topology: Topology,
  last: TargetReference | undefined,
  offline: boolean,
): V1Policy {
  const { spec, problems, ignoredFields } = readSpec(object, { offline });
  const secrets = object.metadata.annotations?.[SECRETS_ANNOTATION];
  if (secrets !== undefined && secrets !== "own")
    problems.push(`the annotation ${SECRETS_ANNOTATION} can only be "own"`);

  // The id is the policy's own, so that no merge replaces the part and leaves the policy looking whole.
  const unreadable: [string, Part] = [
    `unreadable ${object.metadata.namespace}/${object.metadata.name}`,
    { field: "spec", problems: problems.map(asInvalid) },
  ];
  const parts = new Map(spec && problems.length === 0 ? listParts(spec) : [unreadable]);
  const { overrides, defaults } = isJsonObject(object.spec) ? object.spec : {};
  const placement = placePolicy(object, topology, last);
  const mistakes = [...parts.values()].flatMap((part) => part.problems).filter(({ reason }) => reason === "Invalid");
  const message = `${summarize(mistakes.map(({ problem }) => problem))}. Until that is corrected, the requests that it would decide are denied.`;

  const found = spec && findBody(spec);
  const warnings: Finding[] = found
    ? warnOfEmptySelectors(object, listRules(found.body.rules, found.field, V1_RULES.sections))
    : [];
  if (ignoredFields.length > 0) {
    warnings.push(
      warning(
        object,
        "UnknownField",
        `These fields are not supported, and are left out of the AuthConfig: ${summarize(ignoredFields)}.`,
      ),
    );
  }
  for (const { field } of [...parts.values()].filter((part) => part.secrets?.selects === "everywhere")) {
    warnings.push(
      warning(
        object,
        "AllNamespaces",
        `${field} has allNamespaces, so whoever can label a Secret in any namespace can make a credential for it.`,
      ),
    );
  }
  return {
    ...placement,
    object,
    rejection: mistakes.length > 0 && placement.target ? { reason: "Invalid", message } : placement.rejection,
    isOverride: Boolean(overrides),
    strategy: merging.safeParse(overrides ?? defaults).success ? "merge" : "atomic",
    parts,
    usesOwnSecrets: secrets === "own",
    warnings,
  };
}

export const formatPatternId = (name: string) => `patterns.${name}`;

function listParts(spec: V1Spec): [string, Part][] {
  const { body, field } = findBody(spec);
  const parts: [string, Part][] = [];
  if (body.when?.length) {
    const { expression, problems } = compileWhen(body.when, `${field}.when`, BEFORE_AUTH);
    parts.push([WHEN, { field: `${field}.when`, condition: expression, problems }]);
  }
  for (const [name, { allOf }] of Object.entries(body.patterns ?? {})) {
    const place = `${field}.patterns.${name}.allOf`;
    const problems = checkConditions(allOf, place, "definition").problems.map(asInvalid);
    parts.push([
      formatPatternId(name),
      { field: place, content: { path: ["patterns", name], value: allOf }, problems },
    ]);
  }
  for (const rule of listRules(body.rules, field, V1_RULES.sections)) {
    parts.push([[...rule.section.path, rule.name].join("."), readRule(rule)]);
  }
  for (const name of DENIAL_RESPONSES) {
    const value = body.rules?.response?.[name];
    const place = `${field}.rules.response.${name}`;
    if (value)
      parts.push([
        `response.${name}`,
        { field: place, content: { path: ["response", name], value }, problems: checkExpressions(value, place) },
      ]);
  }
  return parts;
}

function readRule(named: NamedRule): Part {
  const { rule, name, field, section } = named;
  const { problems, references, predicates } = checkRule(named, { allowsCel: true });
  const path = [...section.path.map((step) => (step === "filters" ? "dynamicMetadata" : step)), name];
  return {
    field,
    content: { path, value: rule },
    problems: [...problems.map(asInvalid), ...predicates.flatMap(checkPredicate), ...checkExpressions(rule, field)],
    references,
    secrets: listSecretUses(rule),
    sets: describeOutput(named),
  };
}

const withKey = z.object({ key: z.string().min(1) });

function describeOutput({ rule, name, section }: NamedRule): string | undefined {
  if (section.path[0] !== "response") return undefined;
  const key = withKey.safeParse(rule).data?.key ?? name;
  return section.path.at(-1) === "headers" ? `the header ${key.toLowerCase()}` : `the filter metadata ${key}`;
}

const asInvalidCel = (field: string, problem: string): Problem[] => [
  { reason: "InvalidCelExpression", problem: `${field}: ${problem}` },
];

/** Authorino skips a rule whose `when` fails, as it does on every request if it reads an attribute that none has. */
function checkPredicate({ text, field }: { text: string; field: string }): Problem[] {
  const parsed = parseCel(text);
  if (!parsed.ok) return asInvalidCel(field, parsed.problem);
  const problems = listAttributes(parsed.value).map((path) =>
    findSelectorProblem(path.join("."), { beforeAuth: false }),
  );
  const problem = problems.find((each) => each !== undefined);
  if (problem) return asInvalidCel(field, `it ${problem}`);
  const slip = findSlip(parsed.value, "authorino");
  return slip ? asInvalidCel(field, slip) : [];
}

/** These hold the user's own data, in which a key named `expression` means nothing. */
const DATA_FIELDS = ["value", "matchLabels", "extraParams"];

function checkExpressions(node: unknown, field: string): Problem[] {
  if (!isJsonObject(node)) return [];
  return Object.entries(node).flatMap(([key, child]) => {
    if (typeof child !== "string") return DATA_FIELDS.includes(key) ? [] : checkExpressions(child, `${field}.${key}`);
    const parsed = child !== "" && (key === "expression" || key === "urlExpression") ? parseCel(child) : undefined;
    return parsed?.ok === false ? asInvalidCel(`${field}.${key}`, parsed.problem) : [];
  });
}
