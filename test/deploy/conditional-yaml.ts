/**
 * Merges every variant of an install into one Helm template. Variant number `n` has the switches whose bits are set in
 * `n`, and each part is wrapped in the condition under which it occurs. With the one switch `$on.slow`, the variants
 * `{mode: "a", schedule: "1"}` and `{mode: "a", schedule: "10"}` give:
 *
 *     mode: "a"
 *     {{- if not ($on.slow) }}
 *     schedule: "1"
 *     {{- end }}
 *     {{- if $on.slow }}
 *     schedule: "10"
 *     {{- end }}
 */
import { objectKey } from "../../shared/cluster/object.ts";
import { groupBy, unique } from "../../shared/runtime/collections.ts";

/** Template text that stands for a value or for items of a list. `INDENT` in it becomes the depth of its place. */
export class Directive {
  /** A value is left out, with its key, unless `condition` holds. */
  constructor(
    readonly text: string,
    readonly condition?: string,
  ) {}
}

/** An object with a further condition of its own, as template text. */
export interface Guarded {
  object: object;
  condition?: string;
}

interface Occurrence {
  variant: number;
  value: unknown;
}

const isBlock = (value) => typeof value === "object" && !(value instanceof Directive) && Object.keys(value).length > 0;
const indented = (lines: string[]) => lines.map((line) => `  ${line}`);

export function wrap(condition: string | undefined, lines: string[]): string[] {
  return condition ? [`{{- if ${condition} }}`, ...lines, "{{- end }}"] : lines;
}

export function mergeVariants(switches: readonly string[], variants: Guarded[][]): string[] {
  /** An `or` of `and`s. Each `and` starts as one whole variant, and drops each switch that turns out not to matter. */
  function describe(present: Occurrence[], among: Occurrence[]): string | undefined {
    const wanted = new Set(present.map(({ variant }) => variant));
    const unwanted = among.map(({ variant }) => variant).filter((variant) => !wanted.has(variant));
    if (unwanted.length === 0) return undefined;
    const terms = [];
    for (const variant of wanted) {
      if (terms.some((term) => (variant & term.mask) === term.bits)) continue;
      let mask = 2 ** switches.length - 1;
      for (const index of switches.keys()) {
        const wider = mask & ~(1 << index);
        if (!unwanted.some((other) => (other & wider) === (variant & wider))) mask = wider;
      }
      terms.push({ mask, bits: variant & mask });
    }
    const join = (operator, parts) =>
      parts.length === 1 ? parts[0] : `${operator} ${parts.map((part) => `(${part})`).join(" ")}`;
    const literals = ({ mask, bits }) =>
      switches.flatMap((name, index) => (mask & (1 << index) ? (bits & (1 << index) ? name : `not (${name})`) : []));
    return join(
      "or",
      terms.map((term) => join("and", literals(term))),
    );
  }

  /** Groups the parts that `split` finds in each occurrence by their identity, and prints each group under its condition. */
  function printParts(among: Occurrence[], split, print): string[] {
    const parts = among.flatMap(({ variant, value }) =>
      split(value).map(([id, part]) => ({ id, variant, value: part })),
    );
    return [...groupBy(parts, ({ id }) => id)].flatMap(([id, same]) => wrap(describe(same, among), print(same, id)));
  }

  function printMap(among: Occurrence[]): string[] {
    // Blocks under one key are merged, and different scalars are alternatives.
    const split = (map) =>
      Object.entries(map)
        .filter(([, value]) => value !== undefined)
        .map(([key, value]) => [`${key}: ${isBlock(value) ? "" : printFlow(value)}`.trimEnd(), value]);
    return printParts(among, split, (same, line) => {
      if (!isBlock(same[0].value)) return wrap(same[0].value.condition, [line]);
      return [
        line,
        ...indented(Array.isArray(same[0].value) ? printList(same, line === "containers:") : printMap(same)),
      ];
    });
  }

  function printList(among: Occurrence[], mergesByName: boolean): string[] {
    const split = (items) => items.map((item) => [mergesByName ? item.name : printFlow(item), item]);
    return printParts(among, split, (same, text) => {
      if (!mergesByName) return [same[0].value instanceof Directive ? text : `- ${text}`];
      const [first, ...rest] = printMap(same);
      return [`- ${first}`, ...indented(rest)];
    });
  }

  const lines = printParts(
    variants.map((value, variant) => ({ variant, value })),
    (documents) => documents.map((document) => [`${objectKey(document.object)} ${document.condition}`, document]),
    (same) => {
      const objects = same.map(({ variant, value }) => ({ variant, value: value.object }));
      // Most objects are the same in every variant, and one of them then stands for all.
      const isFixed = unique(objects.map(({ value }) => JSON.stringify(value))).length === 1;
      return wrap(same[0].value.condition, ["---", ...printMap(isFixed ? objects.slice(0, 1) : objects)]);
    },
  );
  return lines.map((line) => line.replace("INDENT", String(line.search(/\S/))));
}

const printFlow = (value): string => (value instanceof Directive ? value.text : JSON.stringify(value));
