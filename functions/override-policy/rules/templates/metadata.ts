/** The `labels` and `annotations` templates. */
import { isLabelKey } from "../../../../shared/cluster/selector.ts";
import { hasUnsafeInteger } from "../../../../shared/patch/json.ts";
import type { Checks } from "../../policy/checks.ts";
import type { Operation, Template } from "../../policy/schema.ts";
import { compileReference, type Lookup } from "../../references/reference.ts";
import { renderCopy, renderDrop, renderSet } from "../../rendered/metadata.ts";
import { decodeStep, dropKeys, type Path, setKeys } from "../../values/path.ts";
import { describeType, MissingError, RuleError } from "../../values/rule-error.ts";
import { withinSizeLimit } from "../../values/size.ts";
import { firstSetField } from "../constant.ts";
import type { PolicyScope, Rendered, Step } from "../context.ts";

export function compileMetadata(
  type: "labels" | "annotations",
  operation: Operation,
  { path, value = {}, valueRef }: Template,
  scope: PolicyScope,
  checks: Checks,
): Rendered<Step> | undefined {
  const map = ["metadata", type];
  const field = firstSetField(value);
  if (field === "stringMap" && !(operation === "remove" && path)) {
    const entries = Object.entries(value.stringMap ?? {}).map(
      ([key, text]) => [compileKey(key, checks.at("value", "stringMap")), text] as const,
    );
    const keys = entries.map(([key]) => key);
    return operation === "remove" ? dropping(map, keys) : setting(map, Object.fromEntries(entries));
  }

  if (!path) return checks.at("path").refuse("required: the key");
  const key = compileKey(path, checks.at("path"));
  if (operation === "remove") return dropping(map, [key]);
  if (field?.endsWith("Slice")) return checks.at("value", field).refuse(`a list cannot be written to ${type}`);
  if (field) return setting(map, { [key]: String(value[field]) });
  if (!valueRef) return checks.refuse("required: value or valueRef");
  const lookup = compileReference(valueRef, scope, checks.at("valueRef"));
  return lookup && copying(map, key, lookup);
}

function compileKey(written: string, checks: Checks): string {
  const key = decodeStep(written);
  if (!isLabelKey(key.toLowerCase())) checks.warn(`Kubernetes will not accept the key ${JSON.stringify(key)}`);
  return key;
}

function setting(map: Path, entries: Record<string, string>): Rendered<Step> {
  return { run: (object) => setKeys(object, map, entries), render: () => renderSet(map, entries) };
}

function dropping(map: Path, keys: readonly string[]): Rendered<Step> {
  return { run: (object) => dropKeys(object, map, keys), render: () => renderDrop(map, keys) };
}

function copying(map: Path, key: string, lookup: Lookup): Rendered<Step> {
  return {
    async run(object, context) {
      const value = await lookup.read(object, context).catch((error) => {
        if (!(error instanceof MissingError)) throw error;
        context.warn(`${key} is not set, because ${error.message}`);
      });
      if (value === undefined) return object;
      if (typeof value === "object") throw new RuleError(`valueRef leads to ${describeType(value)}, which is not text`);
      if (hasUnsafeInteger(value)) throw new RuleError("valueRef leads to an integer above 2^53");
      return withinSizeLimit(setKeys(object, map, { [key]: String(value) }));
    },
    render: () => renderCopy(map, key, lookup),
  };
}
