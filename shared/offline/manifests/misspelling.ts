/** A cluster refuses a kind that it does not know. Offline, a misspelt policy would pass for an unrelated object. */
import { isKind, type Kind } from "../../cluster/kind.ts";
import { describeObject, parseGroup } from "../../cluster/object.ts";
import { isWithinTypos } from "../../runtime/spelling.ts";
import type { Diagnostic } from "../diagnostic.ts";
import type { Manifest } from "./documents.ts";

/** The wrong case is surely a mistake. One wrong character could be some other project's kind. */
export function findMisspelling({ object, origin }: Manifest, declared: readonly Kind[]): Diagnostic | undefined {
  if (declared.some((kind) => isKind(object, kind))) return undefined;
  const written = spell({ group: parseGroup(object.apiVersion), kind: object.kind });
  const meant = declared.find((kind) => isWithinTypos(written, spell(kind), 1));
  if (!meant) return undefined;
  return {
    severity: spell(meant) === written ? "error" : "warning",
    origin,
    subject: describeObject(object),
    reason: "UnknownKind",
    message: `nothing reads this kind; did you mean ${meant.kind}${meant.group && ` of ${meant.group}`}?`,
  };
}

function spell({ group, kind }: Pick<Kind, "group" | "kind">): string {
  return `${group}/${kind}`.toLowerCase();
}
