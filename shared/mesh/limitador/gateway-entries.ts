/**
 * The entries of a Limitador's list that limit the routes of gateways. They have the form that Kuadrant's operator gives
 * them, so that counts and dashboards survive a move in either direction:
 *
 *     name: per-user
 *     namespace: shop/cart
 *     conditions: ['descriptors[0]["limit.per_user__3f1c02aa"] == "1"']
 *     variables: ['descriptors[0]["auth.identity.userid"]']
 */
import * as z from "zod";
import { shortHash } from "../../cluster/generated-names.ts";
import { type ObjectName, qualifiedName } from "../../cluster/object.ts";
import { readText } from "../cel/expression.ts";
import { parseCel, quoteCel } from "../cel/text.ts";
import { isOurs, OUR_PREFIX } from "./entries.ts";

export interface Rate {
  requests: number;
  seconds: number;
}

export interface GatewayLimit extends Rate {
  /** The route's `namespace/name`. */
  domain: string;
  /** The descriptor key that is `1` for the requests which the limit counts. */
  id: string;
  name: string;
  /** The descriptor keys whose values tell its counters apart. */
  counters: readonly string[];
}

export function buildLimitId(policy: ObjectName, limitName: string): string {
  return `limit.${limitName.replace(/[^\p{L}\p{Nd}_]/gu, "_")}__${shortHash(`${qualifiedName(policy)}/${limitName}`)}`;
}

/** The id under which a limit counts one route's requests in the domain of another. No limit's own id has a slash. */
export function scopeLimitId(id: string, domain: string): string {
  return `limit.${domain}/${id.slice("limit.".length)}`;
}

/** The inverse of `scopeLimitId`. Any other id stays as it is. */
export function unscopeLimitId(id: string): string {
  return id.replace(/^limit\..*\//, "limit.");
}

const readDescriptor = (key: string) => `descriptors[0][${quoteCel(key)}]`;

export function emitGatewayEntry({ domain, id, name, counters, requests, seconds }: GatewayLimit) {
  return {
    // The entries of OpenShift's Routes are known by that prefix.
    name: name.startsWith(OUR_PREFIX) ? `_${name}` : name,
    namespace: domain,
    max_value: requests,
    seconds,
    conditions: [`${readDescriptor(id)} == "1"`],
    variables: counters.map(readDescriptor),
  };
}

const CONDITION = /^descriptors\[0\]\["(limit\.[^"]*__[0-9a-f]{8})"\] == "1"$/;

const storedEntry = z.object({
  name: z.string().default(""),
  namespace: z.string(),
  max_value: z.number(),
  seconds: z.number(),
  conditions: z.tuple([z.string().regex(CONDITION)]),
  variables: z.array(z.string()).nullish(),
});

export function isGatewayEntry(entry: unknown): boolean {
  return storedEntry.safeParse(entry).success && !isOurs(entry);
}

/** The `namespace/name` of the route that a gateway's entry counts. */
export function readEntryDomain(entry: unknown): string {
  return storedEntry.safeParse(entry).data?.namespace ?? "";
}

/** The inverse of `emitGatewayEntry`. Returns `undefined` for any other entry. */
export function readGatewayEntry(entry: unknown): GatewayLimit | undefined {
  const stored = isOurs(entry) ? undefined : storedEntry.safeParse(entry).data;
  if (!stored) return undefined;
  const readKey = (variable: string) => {
    const parsed = parseCel(variable);
    return (parsed.ok && parsed.value.type === "call" && readText(parsed.value.args[1])) || variable;
  };
  return {
    domain: stored.namespace,
    id: CONDITION.exec(stored.conditions[0])?.[1] ?? "",
    name: stored.name,
    counters: stored.variables?.map(readKey) ?? [],
    requests: stored.max_value,
    seconds: stored.seconds,
  };
}
