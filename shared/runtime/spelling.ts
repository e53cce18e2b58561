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
