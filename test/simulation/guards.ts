/** A check that cannot fail proves nothing. Each of these takes one guard out of the product, as its source is loaded. */
import { readFileSync } from "node:fs";

export const GUARDS = {
  "write-order": {
    file: "shared/reconcile/write-order.ts",
    text: "step.after.map((earlier)",
    without: "[].map((earlier)",
  },
  "sweep-for-orphans": { file: "shared/reconcile/all-scopes.ts", text: "of reconciler.owns ?? []", without: "of []" },
  "sweep-for-inputs": { file: "shared/reconcile/all-scopes.ts", text: "if (!seeds) continue;", without: "continue;" },
  "compare-first": { file: "shared/reconcile/change.ts", text: "unchanged ? undefined :", without: "" },
  "ownership-mark": {
    file: "shared/reconcile/naming.ts",
    text: "return !stored.has(key) ||",
    without: "return true ||",
  },
  "bounded-runs": { file: "shared/reconcile/run.ts", text: "++busy >= limit", without: "false" },
  "narrow-reads-all-inputs": {
    file: "functions/traffic-target/smi/observe.ts",
    text: "readKind(TCPRoute, routes)",
    without: "[]",
  },
  "narrow-compares-filters": { file: "functions/auth-policy/narrow/slice.ts", text: "!isSettled ||", without: "" },
  "narrow-reads-gateway-policies": {
    file: "functions/auth-policy/narrow/v1.ts",
    text: "...around.otherPolicies",
    without: "",
  },
  "narrow-falls-back": {
    file: "shared/reconcile/run.ts",
    text: "if (!observation || !plan || plan.calls?.size) return undefined;",
    without: "if (!observation || !plan) return { findings: [], checkedWrites: [] };",
  },
};

export function removeGuard(name: keyof typeof GUARDS): void {
  const { file, text, without } = GUARDS[name];
  Bun.plugin({
    name,
    setup(build) {
      build.onLoad({ filter: new RegExp(`${file}$`) }, ({ path }) => {
        const source = readFileSync(path, "utf8");
        if (!source.includes(text)) throw new Error(`${file} no longer holds the guard "${text}"`);
        return { contents: source.replace(text, without), loader: "ts" };
      });
    },
  });
}
