/** Whether at most `typos` mistakes turn one text into the other. A mistake adds, drops, replaces or swaps characters. */
export function isWithinTypos(a: string, b: string, typos: number): boolean {
  if (a === b) return true;
  if (typos === 0 || Math.abs(a.length - b.length) > typos) return false;

  let same = 0;
  while (a[same] === b[same]) same++;
  const restMatches = (skipA: number, skipB: number) =>
    isWithinTypos(a.slice(same + skipA), b.slice(same + skipB), typos - 1);
  const isSwap = a[same] === b[same + 1] && a[same + 1] === b[same];
  return restMatches(1, 1) || restMatches(1, 0) || restMatches(0, 1) || (isSwap && restMatches(2, 2));
}

/** Returns a name that the written one may be a typo of. Names that differ only in their digits are a series, and no typos. */
export function findTypo(written: string, names: Iterable<string>): string | undefined {
  const withoutDigits = (name: string) => name.replace(/\d+/g, "");
  const mostTypos = written.length > 4 ? 2 : 1;
  return [...names].find(
    (name) => isWithinTypos(written, name, mostTypos) && withoutDigits(name) !== withoutDigits(written),
  );
}
