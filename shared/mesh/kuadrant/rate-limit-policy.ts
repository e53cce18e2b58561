/** A RateLimitPolicy as the API server stores it. The CRD is generated from this. */
import * as z from "zod";
import type { Rate } from "../limitador/gateway-entries.ts";
import {
  findBody,
  hasOneBody,
  statusSchema,
  strategySchema,
  targetRefSchema,
  whenSchema,
  withValidations,
} from "./schema.ts";

const rate = z.object({
  // The API server takes any 64-bit integer, and `z.int()` only those up to 2^53.
  limit: z.number().refine(Number.isInteger, "expected a whole number").meta({ type: "integer" }),
  window: z
    .string()
    .regex(/^([0-9]{1,5}(h|m|s|ms)){1,4}$/)
    .describe("Such as 10s or 1h30m."),
});

const counter = z.object({ expression: z.string().min(1) });

const limit = z.object({
  when: whenSchema,
  counters: z.array(counter).describe("CEL values. Each combination of them is counted apart.").optional(),
  rates: z.array(rate).describe("All of these are enforced.").optional(),
});

const bodyFields = { when: whenSchema, limits: z.record(z.string(), limit).optional() };
const block = z.object({ strategy: strategySchema, ...bodyFields });

const hasLimits = (body: string) => `has(${body}.limits) && size(${body}.limits) > 0`;

export const rateLimitSpecSchema = withValidations(
  z.object({
    targetRef: targetRefSchema,
    defaults: block.describe("Limits that a more specific policy may replace.").optional(),
    overrides: block.describe("Limits that no more specific policy can replace.").optional(),
    ...bodyFields,
  }),
  [
    hasOneBody(["limits"]),
    {
      rule: `has(self.overrides) ? ${hasLimits("self.overrides")} : has(self.defaults) ? ${hasLimits("self.defaults")} : ${hasLimits("self")}`,
      message: "at least one limit is needed",
      holds: (spec) => Object.keys(findBody(spec).body.limits ?? {}).length > 0,
    },
  ],
);

export const rateLimitPolicySchema = z
  .object({ spec: rateLimitSpecSchema.optional(), status: statusSchema })
  .describe("Rate limits for the requests of a Gateway, an HTTPRoute or a GRPCRoute.");

const validItems = <Item extends z.ZodType>(item: Item) =>
  z
    .array(z.unknown())
    .catch([])
    .transform((items) => items.flatMap((each) => item.safeParse(each).data ?? []));

const validWhen = validItems(whenSchema.unwrap().element);
const validLimit = z.object({ when: validWhen, counters: validItems(counter), rates: validItems(rate) });
const validFields = {
  when: validWhen,
  limits: z.record(z.string(), validLimit.catch({ when: [], counters: [], rates: [] })).catch({}),
};
const validBlock = z
  .object({ strategy: strategySchema.catch("merge"), ...validFields })
  .refine(({ limits }) => Object.keys(limits).length > 0)
  .optional()
  .catch(undefined);

/** What is valid in a `spec` that does not fit the schema. A predicate or a counter that is left out makes a limit count more. */
export const validRemainderSchema = z.object({ defaults: validBlock, overrides: validBlock, ...validFields });

export type LimitSpec = z.output<typeof limit>;

const MILLISECONDS: Readonly<Record<string, number>> = { h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

/** Limitador counts in whole seconds, and takes two rates of one window for one. So the smaller of those stays. */
export function readRates({ rates = [] }: LimitSpec): Rate[] {
  const bySeconds = new Map<number, number>();
  for (const { limit: requests, window } of rates) {
    const terms = [...window.matchAll(/(\d+)(ms|h|m|s)/g)];
    const milliseconds = terms.reduce(
      (sum, [, count, unit = ""]) => sum + Number(count) * (MILLISECONDS[unit] ?? 0),
      0,
    );
    const seconds = Math.max(Math.floor(milliseconds / 1000), 1);
    // A larger number has been rounded, perhaps past what the Limitador can store, and no gateway reaches this one.
    const ceiling = bySeconds.get(seconds) ?? Number.MAX_SAFE_INTEGER;
    bySeconds.set(seconds, Math.max(Math.min(requests, ceiling), 0));
  }
  return [...bySeconds].map(([seconds, requests]) => ({ requests, seconds }));
}
