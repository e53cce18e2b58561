/** A check that cannot fail proves nothing. Each of these takes one guard out of the engine, as its source is loaded. */
import { readFileSync } from "node:fs";

export const GUARDS = {
  "write-order": { file: "write-order.ts", text: "step.after.map((earlier)", without: "[].map((earlier)" },
  "sweep-for-orphans": { file: "all-scopes.ts", text: "of reconciler.owns ?? []", without: "of []" },
  "sweep-for-inputs": { file: "all-scopes.ts", text: "of seeds ?? []", without: "of []" },
  "compare-first": { file: "change.ts", text: "unchanged ? undefined :", without: "" },
  "ownership-mark": { file: "naming.ts", text: "return !stored.has(key) ||", without: "return true ||" },
};

export function removeGuard(name: keyof typeof GUARDS): void {
  const { file, text, without } = GUARDS[name];
  Bun.plugin({
    name,
    setup(build) {
      build.onLoad({ filter: new RegExp(`shared/reconcile/${file}$`) }, ({ path }) => {
        const source = readFileSync(path, "utf8");
        if (!source.includes(text)) throw new Error(`${file} no longer holds the guard "${text}"`);
        return { contents: source.replace(text, without), loader: "ts" };
      });
    },
  });
}
