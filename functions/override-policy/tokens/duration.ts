const MS_PER_UNIT: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, μs: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 36e5 };
const TERM = /(\d+(?:\.\d*)?|\.\d+)([nuµμm]?s|m|h)/guy;

/** A duration as Go writes it, such as `1h30m`, in milliseconds; `undefined` when the text is not one. */
export function parseDuration(text: string): number | undefined {
  if (text === "0") return 0;
  const terms = [...text.matchAll(TERM)];
  if (text === "" || terms.map(([term]) => term).join("") !== text) return undefined;
  return terms.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (MS_PER_UNIT[unit] ?? 0), 0);
}
