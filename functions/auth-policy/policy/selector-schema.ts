/** `routeSelectors`, with the limits that Gateway API puts on the matches that they quote. */
import * as z from "zod";

const NAME = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const hostname = z
  .string()
  .min(1)
  .max(253)
  .regex(new RegExp(`^(\\*\\.)?${NAME}(\\.${NAME})*$`));

const namedValues = (maxValue: number) =>
  z
    .array(
      z.object({
        name: z
          .string()
          .min(1)
          .max(256)
          .regex(/^[A-Za-z0-9!#$%&'*+\-.^_`|~]+$/),
        type: z.enum(["Exact", "RegularExpression"]).default("Exact"),
        value: z.string().min(1).max(maxValue),
      }),
    )
    .max(16)
    .meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"] })
    .optional();

const match = z.object({
  path: z
    .object({
      type: z.enum(["Exact", "PathPrefix", "RegularExpression"]).default("PathPrefix"),
      value: z.string().max(1024).default("/"),
    })
    .default({ type: "PathPrefix", value: "/" }),
  method: z.enum(["GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH"]).optional(),
  headers: namedValues(4096),
  queryParams: namedValues(1024),
});

const selector = z.object({ hostnames: z.array(hostname).optional(), matches: z.array(match).max(8).optional() });

export const routeSelectors = z
  .array(selector)
  .max(15)
  .describe("Picks whole rules of the target HTTPRoute, by comparing their declared matches with these.")
  .optional();

export type RouteSelector = z.output<typeof selector>;
export type SelectorMatch = z.output<typeof match>;
