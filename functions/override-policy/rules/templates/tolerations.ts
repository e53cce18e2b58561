/** The `tolerations` template. */

import { equalJson } from "../../../../shared/patch/json.ts";
import { groupBy } from "../../../../shared/runtime/collections.ts";
import type { Checks } from "../../policy/checks.ts";
import type { Operation, Toleration } from "../../policy/schema.ts";
import { renderTolerations } from "../../rendered/scheduling.ts";
import { listAt, setAt } from "../../values/path.ts";
import type { Rendered, Step } from "../context.ts";
import { onPodSpec } from "../pod-spec.ts";
import { compileTolerations, spelledOut } from "../toleration.ts";
import { distinct, withInFront } from "./lists.ts";

export function compileTolerationsTemplate(
  operation: Operation,
  tolerations: readonly Toleration[] | undefined,
  checks: Checks,
): Rendered<Step> | undefined {
  if (!tolerations?.length) return checks.refuse("required");
  const listed = distinct(compileTolerations(tolerations, checks), keyOf);
  return {
    run: onPodSpec((object, podSpec) => {
      const path = [...podSpec, "tolerations"];
      const before = listAt(object, path);
      const after = edited(operation, listed, before);
      return equalJson(before, after) ? object : setAt(object, path, after);
    }),
    render: () => renderTolerations(operation, listed),
  };
}

function edited(operation: Operation, listed: readonly Toleration[], existing: readonly unknown[]): readonly unknown[] {
  if (operation === "add") return withInFront(listed, existing, keyOf);
  const findMatch = matcherFor(listed);
  if (operation === "remove") return existing.filter((present) => !findMatch(present));
  // One that is listed stays, or two entries with one key would overwrite each other on every write.
  const keys = new Set(listed.map(keyOf));
  const replaced = existing.map((present) => (keys.has(keyOf(present)) ? present : (findMatch(present) ?? present)));
  return withInFront(listed, replaced, keyOf);
}

const keyOf = (toleration: unknown) => JSON.stringify(spelledOut(toleration));

/** Finds the first entry that matches: on its key when its operator is `Exists`, and otherwise on its value too. */
function matcherFor(listed: readonly Toleration[]): (present: unknown) => Toleration | undefined {
  const byKey = groupBy(listed, ({ key = "" }) => key);
  return (present) => {
    const { key, value } = spelledOut(present);
    return byKey.get(String(key))?.find((entry) => entry.operator === "Exists" || (entry.value ?? "") === value);
  };
}
