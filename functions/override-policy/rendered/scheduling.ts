/** The `tolerations` and `affinity` templates as CUE. */
import type { Operation, Toleration } from "../policy/schema.ts";
import type { Path } from "../values/path.ts";
import { add, createParents, literal, optional, POD, POD_SPECS, patches, program, remove, select } from "./syntax.ts";

const IN_POD = "for pod in _pods";

const itemsAt = (path: Path) => `[for items in ${optional(select(POD.value, path))} for item in items {item}]`;

/** `isNew` judges `entry`. */
function withInFront(listed: string, existing: string, isNew: string): string {
  const fresh = `for index, _ in ${listed} for entry in [${listed}[len(${listed})-1-index]] if ${isNew} {entry}`;
  return `[if len(${existing}) == 0 {${listed}}, [${fresh}, for item in ${existing} {item}]][0]`;
}

const orElse = (field: string, absent: string) => `(${optional(`of.${field}`)} + [${absent}])[0]`;

const SPELLED_OUT = `_spelledOut: {
	of: _
	is: {
		key:     ${orElse("key", '""')}
		exists:  ${orElse("operator", '""')} == "Exists"
		value:   ${orElse("value", '""')}
		effect:  ${orElse("effect", '""')}
		seconds: "\\(${orElse("tolerationSeconds", '"forever"')})"
	}
}`;

const spelledOut = (toleration: string) => `(_spelledOut & {of: ${toleration}}).is`;
const isAmong = (toleration: string, others: string) =>
  `list.Contains([for other in ${others} {${spelledOut("other")}}], ${spelledOut(toleration)})`;

/** The listed entries that match `present`. */
const MATCHES =
  `[for entry in _listed for wanted in [${spelledOut("entry")}] for found in [${spelledOut("present")}] ` +
  "if wanted.key == found.key && (wanted.exists || wanted.value == found.value) {entry}]";

export function renderTolerations(operation: Operation, listed: readonly Toleration[]): string {
  const path = ["tolerations"];
  const kept = {
    add: "existing",
    replace: `[for present in existing {([if ${isAmong("present", "_listed")} {present}] + ${MATCHES} + [present])[0]}]`,
    remove: `[for present in existing if len(${MATCHES}) == 0 {present}]`,
  }[operation];
  const write =
    operation === "remove"
      ? `if len(kept) < len(existing) ${add(POD, path, "kept")}`
      : add(POD, path, withInFront("_listed", "kept", `!${isAmong("entry", "kept")}`));
  return program(
    operation === "remove" ? [] : ["list"],
    `_listed: ${literal(listed)}`,
    POD_SPECS,
    SPELLED_OUT,
    patches(`${IN_POD} for existing in [${itemsAt(path)}] for kept in [${kept}]`, [write]),
  );
}

export interface TermList {
  /** From the Pod spec. */
  path: Path;
  /** What `remove` drops. For required node terms it is their wrapper, which is invalid when empty. */
  whole: Path;
  terms: readonly unknown[];
}

export function renderAffinity(operation: Operation, lists: readonly TermList[]): string {
  if (operation === "remove") {
    return program(
      [],
      POD_SPECS,
      patches(
        IN_POD,
        lists.map(({ whole }) => remove(POD, whole)),
      ),
    );
  }
  const writes = lists.map(({ path }, index) => {
    const listed = `_listed[${index}]`;
    if (operation === "replace") return add(POD, path, listed);
    const terms = withInFront(listed, "existing", "!list.Contains(existing, entry)");
    return `for existing in [${itemsAt(path)}] ${add(POD, path, terms)}`;
  });
  return program(
    operation === "add" ? ["list"] : [],
    `_listed: ${literal(lists.map(({ terms }) => terms))}`,
    POD_SPECS,
    patches(IN_POD, [
      ...createParents(
        POD,
        lists.map(({ path }) => path),
      ),
      ...writes,
    ]),
  );
}
