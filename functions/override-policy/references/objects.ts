/** References to other objects of the cluster: `k8s` and `owner`. */
import { ApiError, KindNotServedError, UnreachableError } from "../../../shared/cluster/errors.ts";
import type { Kind } from "../../../shared/cluster/kind.ts";
import { byName, type KubeObject, type ObjectName } from "../../../shared/cluster/object.ts";
import type { Reader } from "../../../shared/cluster/reader.ts";
import { isLabelValue, type LabelRequirement } from "../../../shared/cluster/selector.ts";
import { dnsLabel, dnsSubdomain } from "../../../shared/runtime/dns-names.ts";
import type { Checks } from "../policy/checks.ts";
import type { ResourceSelector } from "../policy/schema.ts";
import { compileLabelSelector, type Subject } from "../policy/selector.ts";
import type { PolicyScope, RuleContext } from "../rules/context.ts";
import { valueAt } from "../values/path.ts";
import { MissingError, RuleError } from "../values/rule-error.ts";
import { compileText, fill, isLiteral } from "./placeholders.ts";
import { describeReadableKinds, findScopeViolation, readableKind } from "./readable.ts";

type Load = (object: Subject, context: RuleContext) => Promise<KubeObject | undefined>;

export function compileObjectSource(source: ResourceSelector, scope: PolicyScope, checks: Checks): Load | undefined {
  const kind = readableKind(source, scope) ?? checks.at("kind").refuse(describeReadableKinds(scope));
  const [name, namespace] = (["name", "namespace"] as const).map((field) =>
    source[field] ? compileText(source[field], checks.at(field)) : undefined,
  );
  const labels = compileLabelSelector(source.labelSelector ?? {}, checks.at("labelSelector")).map((term) => ({
    ...term,
    values: term.values?.map((value) => compileText(value, checks.at("labelSelector"))),
  }));
  if (!name && !source.labelSelector) return checks.refuse("required: name or labelSelector");
  if (source.fieldSelector) checks.at("fieldSelector").warn("is ignored in a reference");
  if (!kind) return undefined;
  const known = {
    name: name && isLiteral(name) ? source.name : undefined,
    namespace: namespace && isLiteral(namespace) ? source.namespace : undefined,
  };
  const refusal = findScopeViolation(kind, known, scope);
  if (refusal) return checks.at(kind.namespaced ? "namespace" : "name").refuse(refusal);

  return async (object, { review: { reader } }) => {
    const home = namespace ? fill(namespace, object) : scope.namespace;
    if (name) {
      return named(reader, kind, { name: fill(name, object), namespace: home ?? object.metadata.namespace }, scope);
    }
    const terms = labels.map((term) => ({ ...term, values: term.values?.map((value) => fill(value, object)) }));
    return firstMatch(reader, kind, home, terms, scope);
  };
}

/** Loads the first owner, whether or not it is the controller. */
export function ownerSource(scope: PolicyScope): Load {
  return async (object, { review }) => {
    const [apiVersion, type, name] = ["apiVersion", "kind", "name"].map((field) =>
      valueAt(object, ["metadata", "ownerReferences", "0", field]),
    );
    if (typeof apiVersion !== "string" || typeof type !== "string" || typeof name !== "string") {
      throw new MissingError("the object has no owner");
    }
    const kind = readableKind({ apiVersion, kind: type }, scope);
    if (!kind) throw new RuleError(`the owner is of another kind: ${describeReadableKinds(scope)}`);
    return named(review.reader, kind, { name, namespace: object.metadata.namespace }, scope);
  };
}

async function named(reader: Reader, kind: Kind, where: ObjectName, scope: PolicyScope): Promise<KubeObject> {
  requireWithinScope(kind, where, scope);
  const namespace = kind.namespaced ? where.namespace : undefined;
  // The object under review supplies these, so only a name that could exist is put in a request.
  const possible = dnsSubdomain.safeParse(where.name).success && (!kind.namespaced || isNamespaceName(namespace));
  const found = possible && (await hideNameInErrors(kind, reader.get(kind, { name: where.name, namespace })));
  if (!found) throw new MissingError(`the ${kind.kind} that it refers to does not exist`);
  return found;
}

async function firstMatch(
  reader: Reader,
  kind: Kind,
  namespace: string | undefined,
  terms: readonly LabelRequirement[],
  scope: PolicyScope,
): Promise<KubeObject | undefined> {
  requireWithinScope(kind, { namespace }, scope);
  const labelSelector = selectorText(terms);
  if (labelSelector === undefined) return undefined;
  if (kind.namespaced && namespace !== undefined && !isNamespaceName(namespace)) return undefined;
  const within = kind.namespaced ? { namespace } : { name: scope.namespace };
  const matches = await hideNameInErrors(kind, reader.list(kind, { ...within, labelSelector }));
  return matches.toSorted(byName)[0];
}

/** A value that no label can have is left out, so none can add a term. `undefined` when nothing can match. */
function selectorText(terms: readonly LabelRequirement[]): string | undefined {
  const parts: string[] = [];
  for (const { key, operator, values = [] } of terms) {
    const possible = values.filter(isLabelValue);
    if (operator === "Exists") parts.push(key);
    else if (operator === "DoesNotExist") parts.push(`!${key}`);
    else if (possible.length > 0) parts.push(`${key} ${operator.toLowerCase()} (${possible.join(",")})`);
    else if (operator === "In") return undefined;
  }
  return parts.join(",");
}

const isNamespaceName = (name: string | undefined) => dnsLabel.safeParse(name).success;

function requireWithinScope(kind: Kind, where: Partial<ObjectName>, scope: PolicyScope): void {
  const refusal = findScopeViolation(kind, where, scope);
  if (refusal) throw new RuleError(refusal);
}

/** A failed read's message may quote the name asked for, which a placeholder may have taken from a Secret. */
async function hideNameInErrors<T>(kind: Kind, read: Promise<T>): Promise<T> {
  try {
    return await read;
  } catch (error) {
    const failed = `a referenced ${kind.kind} could not be read`;
    if (error instanceof KindNotServedError) throw new RuleError(error.message);
    if (error instanceof ApiError) throw new ApiError(error.status, error.reason, `${failed}: status ${error.status}`);
    if (error instanceof UnreachableError) throw new UnreachableError(`${failed}: the API server did not answer`);
    throw error;
  }
}
