import { expect } from "bun:test";
import fc from "fast-check";

/** The suite is quick and fixed. These two settings make a longer search of it. */
export const RUNS = Number(process.env.MESHWRIGHT_TEST_RUNS ?? 500);
export const SEED = Number(process.env.MESHWRIGHT_TEST_SEED ?? 1);

export const INHERITED = ["__proto__", "constructor", "prototype", "toString"];

/** A grammar's pieces in any order, now and then with one of them repeated far enough to show backtracking. */
export function soup(...pieces: string[]) {
  const piece = fc.oneof(
    { weight: 30, arbitrary: fc.constantFrom(...pieces) },
    { weight: 3, arbitrary: fc.constantFrom(...INHERITED) },
    { weight: 2, arbitrary: fc.string({ unit: "binary", maxLength: 2 }) },
    { weight: 1, arbitrary: fc.constantFrom(...pieces).map((one) => one.repeat(300)) },
  );
  return fc.array(piece, { maxLength: 8 }).map((parts) => parts.join(""));
}

const membersOfPrototypes = () =>
  [Object, Object.prototype, Array.prototype, Function.prototype, Object.prototype.toString].map(Reflect.ownKeys);
const atStart = membersOfPrototypes();

export function expectCleanPrototypes(): void {
  expect(membersOfPrototypes()).toEqual(atStart);
}
