/** A graph as a Mermaid flowchart, which GitHub and GitLab draw in Markdown. */
import { groupBy } from "../../shared/runtime/collections.ts";
import { type Card, chooseBorder, type Entry, findHome, type Graph, MARKS, printable } from "./graph.ts";
import { LIGHT } from "./svg/theme.ts";

/** By default Mermaid would wrap each row over several lines. */
const FRONT_MATTER = "---\nconfig: { flowchart: { wrappingWidth: 600 } }\n---\n";

export function toMermaid({ cards, arrows }: Graph): string {
  // Names are never identifiers, so none can be a keyword.
  const ids = new Map(cards.map(({ id }, index) => [id, `n${index}`]));
  const declare = (card: Card) => {
    const mark = chooseBorder(card);
    return `${ids.get(card.id)}("${listLines(card).join("<br>")}")${mark ? `:::${mark}` : ""}`;
  };
  const groups = [...groupBy(cards, findHome)].flatMap(([namespace, members], index) => {
    const nodes = members.map(declare);
    if (namespace === undefined || members.every(({ role }) => role === "namespace")) return nodes;
    return [`subgraph g${index}["${quote(namespace)}"]`, ...nodes.map((node) => `  ${node}`), "end"];
  });
  const links = arrows.map(
    ({ from, to, label, broken }) =>
      `${ids.get(from)} ${broken ? "-.->" : "-->"}${label ? `|"${quote(label)}"|` : ""} ${ids.get(to)}`,
  );
  const classes = MARKS.filter((mark) => cards.some((card) => chooseBorder(card) === mark)).map(
    (mark) => `classDef ${mark} stroke:${LIGHT.marks[mark]},stroke-width:3px`,
  );
  return `${FRONT_MATTER}${["flowchart LR", ...groups, ...links, ...classes].join("\n  ")}\n`;
}

function listLines(card: Card): string[] {
  const marks = (entry: Entry) => (entry.marks.length > 0 ? ` <b>(${entry.marks.join(", ")})</b>` : "");
  return [
    `${quote(card.kind)} <b>${quote(card.name)}</b>${marks(card)}`,
    ...(card.detail ? [`<i>${quote(card.detail)}</i>`] : []),
    ...card.rows.map((row) => `${row.generated ? "↳ " : ""}${quote(`${row.kind} ${row.name}`)}${marks(row)}`),
  ];
}

/**
 * A label is read as Mermaid, Markdown and HTML in turn, so all but the plainest characters become entities. Mermaid
 * takes any line with `direction TB` for that statement, even within quotes.
 */
function quote(text: string): string {
  return printable(text).replace(
    /[^\p{L}\p{N} ,./-]|(?<=direction) /gu,
    (character) => `#${character.codePointAt(0)};`,
  );
}
