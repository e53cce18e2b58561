/** Text is measured with no font at hand, so widths are estimates for Helvetica that err on the wide side. */

const EMS: [RegExp, number][] = [
  [/[ijl.,:;'|!/ ft]/, 0.29],
  [/[-r()*[\]{}I]/, 0.37],
  [/[mwMW@%]/, 0.9],
  [/[A-Z]/, 0.72],
  [/[ -~]/, 0.56],
];

export interface Font {
  size: number;
  bold?: boolean;
}

export function measureText(text: string, { size, bold }: Font): number {
  let ems = 0;
  for (const character of text) ems += EMS.find(([pattern]) => pattern.test(character))?.[1] ?? 1.05;
  return ems * size * (bold ? 1.09 : 1);
}

/** No more characters than this fit on any card. */
const MAX_SHOWN = 100;

/** Shortened in the middle, since generated names differ at their ends. */
export function fit(text: string, font: Font, width: number): string {
  if (measureText(text, font) <= width + 0.5) return text;
  const characters = [...text];
  for (let kept = Math.min(characters.length - 1, MAX_SHOWN); kept > 1; kept--) {
    const tail = Math.floor(kept / 2);
    const short = `${characters.slice(0, kept - tail).join("")}…${characters.slice(-tail).join("")}`;
    if (measureText(short, font) <= width) return short;
  }
  return "…";
}
