/** The AuthConfigs that a proxy may ask about, as signals. */
import { lookUpHost } from "../../mesh/authorino/host-lookup.ts";
import { isKey, KEY_SELECTOR } from "../../mesh/authorino/route-keys.ts";
import { compileRe2 } from "../../mesh/re2.ts";
import { isWildcard } from "../../mesh/routing/hostnames.ts";
import { cached, unique } from "../../runtime/collections.ts";
import { indexByPrefix } from "../../runtime/prefix-index.ts";
import { escapeRegex } from "../../runtime/regex.ts";
import type { Comparison, Condition, Config } from "../auth-configs.ts";
import { comparesText, readSelector, type Selector } from "../chain/conditions.ts";
import type { Model } from "../model.ts";
import { and, type Field, type Formula, not, opaque, or, present, test } from "./formula.ts";
import { onListedHost } from "./host-lists.ts";
import { exactly, exactPath } from "./patterns.ts";
import { stemsOf } from "./reduce.ts";
import { type Signal, within } from "./signal.ts";

const built = new WeakMap<Config, Signal[]>();
const listings = new WeakMap<Model, ReturnType<typeof listingsOf>>();

/** `asked` holds for the requests that reach Authorino. */
export function authorinoSignals(model: Model, asked: Formula): Signal[] {
  const { near, portsMatter } = cached(listings, model, () => listingsOf(model));
  return unique(unique(stemsOf([asked], "host")).flatMap(near)).flatMap(({ host, config, listed }) => [
    ...(portsMatter ? [{ label: `${host} as sent`, formula: listing(host, "$") }] : []),
    ...within(
      host,
      listed,
      cached(built, config, () => signalsFor(config, "")),
    ),
  ]);
}

function listingsOf({ authConfigs }: Model) {
  const all = [...authConfigs].flatMap(([host, config]) =>
    isKey(host) ? [] : { host, config, listed: listing(host, "(?::|$)") },
  );
  return {
    near: indexByPrefix(all, ({ listed }) => stemsOf([listed], "host")),
    // Authorino tries every name with the port before it tries any without.
    portsMatter: all.some(({ host }) => host === "*" || host.includes(":")),
  };
}

/** For the requests of a route that names its AuthConfig. */
export function keyedSignals(model: Model, key: string): Signal[] {
  const config = lookUpHost(model.authConfigs, key);
  return config ? signalsFor(config, key) : [];
}

function listing(host: string, end: string): Formula {
  if (!isWildcard(host))
    return test("host", { regex: `^${escapeRegex(host)}${end}`, name: host, literal: { is: "whole", text: host } });
  // `explain` picks no AuthConfig for a request without a host.
  if (host === "*") return present("host");
  // Its `*.a.com` also answers for `a.com`.
  return or([
    test("host", {
      regex: `^[^:]*${escapeRegex(host.slice(1))}${end}`,
      name: host,
      literal: { is: "end", text: host.slice(1) },
    }),
    listing(host.slice(2), end),
  ]);
}

function signalsFor(config: Config, key: string): Signal[] {
  const formulaOf = (condition: Condition): Formula => {
    if ("all" in condition) return and(condition.all.map(formulaOf));
    if ("any" in condition) return or(condition.any.map(formulaOf));
    if ("unread" in condition) return opaque(condition.unread);
    return (condition.selector === KEY_SELECTOR ? comparesText(condition, key) : undefined) ?? comparing(condition);
  };
  return [
    { label: `authenticates ${config.rules.some(({ section }) => section === "authentication")}`, formula: true },
    { label: "when", formula: formulaOf(config.when) },
    ...config.rules.flatMap(({ effect, when, requires }) => [
      { label: `runs ${effect}`, formula: formulaOf(when) },
      ...(requires ? [{ label: `passes ${effect}`, formula: formulaOf(requires) }] : []),
    ]),
  ];
}

function comparing(comparison: Comparison): Formula {
  const { operator, value } = comparison;
  const selector = readSelector(comparison.selector);
  const isEvaluated =
    operator === "eq" || operator === "neq" || (operator === "matches" && compileRe2(value) !== undefined);
  if (!selector || !isEvaluated) return opaque(JSON.stringify(comparison));
  const field = fieldOf(selector, comparison);
  if (!field) return opaque(JSON.stringify(comparison), "authorino");
  const listed = field === "host" && operator === "matches" ? onListedHost(value) : undefined;
  if (listed !== undefined) return listed;

  const pattern =
    operator === "matches" ? { regex: value } : field === "path" ? exactPath(value) : exactly(value, value);
  // To Authorino, what is absent is empty.
  const matchesAbsence = /^(?:header|query) /.test(field) && compileRe2(pattern.regex)?.test("") === true;
  const matches = or([test(field, pattern), matchesAbsence && not(present(field))]);
  return operator === "neq" ? not(matches) : matches;
}

/** Expressions on the path and its query that the query cannot affect. */
const OF_THE_PATH_ALONE = /^\^(?:[\w/~%-]|\\\W)*\(\[\/\?\]\|\$\)$|^\^\/\/\|\^\[\^\?\]\*%$/;

function fieldOf({ field, cuts }: Selector, { operator, value }: Comparison): Field | undefined {
  const steps = cuts.map(({ separator, position }) => `${separator} ${position}`).join(" ");
  if (field === "path") {
    if (steps === "? 0" || (steps === "" && operator === "matches" && OF_THE_PATH_ALONE.test(value))) return "path";
    const [, parameter] = /^[?&]([\w.~-]+)= 1 & 0$/.exec(steps) ?? [];
    return parameter && `query ${parameter}`;
  }
  if (steps !== "" || field === "query") return undefined;
  if (field === "url_path") return value.includes("%") || /[^!-~]|[?#]\w/.test(value) ? undefined : "path";
  if (!field.startsWith("headers.")) return field;
  const name = field.slice("headers.".length);
  return name === name.toLowerCase() && name !== "host" ? `header ${name}` : undefined;
}
