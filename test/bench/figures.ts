/** Measurements, and the table that they make. */

export interface Figure {
  work: string;
  unit: string;
  /** One value for each round. */
  ours: number[];
  /** Its values are from the same rounds, and are absent when the peer is not installed. */
  versus?: { name: string; values?: number[] };
  /** Bounds the ratio, or the figure itself when it is compared with nothing. */
  atMost?: number;
}

export const COLUMNS = ["Work", "Meshwright", "Compared with", "Ratio", "Target", "Holds"];

export function quantile(values: ArrayLike<number>, share: number): number {
  return Float64Array.from(values).sort()[Math.floor(values.length * share)];
}

export function verdictOf(figure: Figure): "yes" | "no" | "not measured" | "" {
  const judged = figure.versus ? ratiosOf(figure) : figure.ours;
  if (!judged) return "not measured";
  if (figure.atMost === undefined) return "";
  return quantile(judged, 0.5) <= figure.atMost ? "yes" : "no";
}

export function cellsOf(figure: Figure): string[] {
  const { work, unit, ours, versus, atMost } = figure;
  const ratios = ratiosOf(figure);
  const other = versus && `${versus.name}: ${versus.values ? summary(versus.values, unit) : "missing"}`;
  const target = atMost === undefined ? "" : `≤ ${rounded(atMost)}`;
  return [work, summary(ours, unit), other ?? "", ratios ? summary(ratios) : "", target, verdictOf(figure)];
}

export function asMarkdown(rows: string[][]): string {
  const line = (cells: string[]) => `| ${cells.join(" | ")} |`;
  return [line(COLUMNS), `|${"---|".repeat(COLUMNS.length)}`, ...rows.map(line)].join("\n");
}

export function asText(rows: string[][]): string {
  const all = [COLUMNS, ...rows];
  const widths = COLUMNS.map((_, column) => Math.max(...all.map((cells) => cells[column].length)));
  const line = (cells: string[]) => cells.map((cell, column) => cell.padEnd(widths[column])).join("  ");
  return all.map((cells) => line(cells).trimEnd()).join("\n");
}

/** Round by round, so that a slow moment costs both sides alike. */
function ratiosOf({ ours, versus }: Figure): number[] | undefined {
  return versus?.values?.map((value, round) => ours[round] / value);
}

/** The median, then the least and the most where they differ. */
function summary(values: number[], unit = ""): string {
  const [median, least, most] = [quantile(values, 0.5), Math.min(...values), Math.max(...values)].map(rounded);
  return [median, unit, least === most ? "" : `(${least}–${most})`].filter(Boolean).join(" ");
}

export function rounded(value: number): string {
  return value.toLocaleString("en", { maximumSignificantDigits: 3 });
}
