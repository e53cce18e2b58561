/** CUE's errors quote the values at fault, which may be a Secret's data or a token. These say less, and safely. */

/** The first that CUE's message holds is the one reported. */
const CAUSES = [
  "error in call to",
  "conflicting values",
  "errors in empty disjunction",
  "incompatible list lengths",
  "field not allowed",
  "undefined field",
  "cannot reference optional field",
  "invalid interpolation",
  "invalid operands",
  "invalid operand",
  "invalid list index",
  "index out of range",
  "invalid value",
  "invalid regexp",
  "invalid string",
  "cannot range over",
  "cannot use",
  "division by zero",
  "explicit error",
  "structural cycle",
  "cycle error",
  "unresolved disjunction",
  "non-concrete value",
  "incomplete",
];

const NAME = /[\p{L}_$#][\p{L}\p{N}_$#]*/gu;
const LIST_INDEX = /^\d{1,2}$/;

/** For an error that no input had a part in. Only the source's strings are hidden, as one may be a credential. */
export function sourceProblem(message: string): string {
  return message
    .replace(/^_policy(?:\.|: )/, "")
    .replace(/(reference |package |not used: )?(?:"""[\s\S]*"""|"(?:\\.|[^"\\])*")/g, (text, lead) =>
      lead ? text : '"…"',
    )
    .slice(0, 300);
}

/** Built from fixed phrases, and from names that the source itself holds. `output` is what was being exported. */
export function evaluationProblem(message: string, source: string, output: string): string {
  const names = new Set(source.match(NAME));
  const [, root, steps = ""] = /^(?:cue: marshal error: )?(_policy|result\.0)([^\s:]*)/.exec(message) ?? [];
  const path = steps.split(".").slice(1);
  const unknownAt = path.findIndex((step) => !names.has(step) && !LIST_INDEX.test(step));
  const known = unknownAt < 0 ? path : path.slice(0, unknownAt);
  const field = (root === "result.0" ? [output, ...known] : known).join(".");

  const cause = CAUSES.find((phrase) => message.includes(phrase)) ?? "evaluation failed";
  return `${field && `${field}: `}${explained(cause, message, names)}`;
}

function explained(cause: string, message: string, names: ReadonlySet<string>): string {
  const [next = ""] = message.slice(message.indexOf(cause) + cause.length).match(/[^\s:]+/) ?? [];
  const isNamed = next.split(/[./]/).every((part) => names.has(part));
  switch (cause) {
    case "error in call to":
      return `${cause} ${isNamed ? next : "a built-in function"}`;
    case "undefined field":
      return `${cause}${isNamed ? ` ${next}` : ""}; test for it with != _|_`;
    case "incomplete":
      return "the value is not concrete";
    default:
      return cause;
  }
}
