import { expect, test } from "bun:test";
import fc from "fast-check";
import { indexByPrefix } from "../shared/runtime/prefix-index.ts";

const text = fc.string({ unit: fc.constantFrom("a", "b", "/", "\n"), maxLength: 4 });

test("an index of many items finds those whose prefix begins the text or continues it, in order and once", () => {
  const items = fc.array(fc.array(text, { maxLength: 3 }), { minLength: 9, maxLength: 40 });
  const property = fc.property(items, text, (items, wanted) => {
    const isNear = (prefix) => wanted.startsWith(prefix) || prefix.startsWith(wanted);
    expect(indexByPrefix(items, (item) => item)(wanted)).toEqual(items.filter((item) => item.some(isNear)));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
