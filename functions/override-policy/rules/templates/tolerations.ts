/** The `tolerations` template. */
import { equalJson } from "../../../../shared/patch/json.ts";
import type { Checks } from "../../policy/checks.ts";
import type { Operation, Toleration } from "../../policy/schema.ts";
import { renderTolerations } from "../../rendered/scheduling.ts";
import { listAt, setAt } from "../../values/path.ts";
import { onPodSpec } from "../pod-spec.ts";
import type { Rendered, Step } from "../scene.ts";
import { compileTolerations, spelledOut } from "../toleration.ts";
import { distinct, withInFront } from "./lists.ts";

export function compileTolerationsTemplate(
  operation: Operation,
  tolerations: readonly Toleration[] | undefined,
  checks: Checks,
): Rendered<Step> | undefined {
  if (!tolerations?.length) return checks.refuse("required");
  const listed = distinct(compileTolerations(tolerations, checks), isSame);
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
  const matchOf = (present: unknown) => listed.find((entry) => matches(entry, present));
  if (operation === "remove") return existing.filter((present) => !matchOf(present));
  // One that is listed stays, or two entries with one key would overwrite each other on every write.
  const replaced = (present: unknown) =>
    listed.some((entry) => isSame(entry, present)) ? present : (matchOf(present) ?? present);
  return withInFront(listed, operation === "replace" ? existing.map(replaced) : existing, isSame);
}

function isSame(a: unknown, b: unknown): boolean {
  return equalJson(spelledOut(a), spelledOut(b));
}

function matches(entry: Toleration, present: unknown): boolean {
  const [wanted, found] = [spelledOut(entry), spelledOut(present)];
  return wanted.key === found.key && (wanted.operator === "Exists" || wanted.value === found.value);
}
