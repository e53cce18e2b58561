/** A change of access, in a reviewer's words. */
import { splitClaimField } from "../../mesh/istio/claims.ts";
import { type Field, splitField } from "../../mesh/predicate/fields.ts";
import { unique } from "../../runtime/collections.ts";
import { summarizeNames as list } from "../../runtime/parse.ts";
import { isRawTcp, type ValueSet, type ValueSets } from "../solver/value-sets.ts";
import type { VerdictChange } from "./change.ts";

const ANY: ValueSet = { except: [], absent: true };

export { list };

function withExceptions(text: string, except: readonly string[]): string {
  return except.length > 0 ? `${text} (except ${list(except)})` : text;
}

export function nameField(field: Field): string | undefined {
  const { kind, name } = splitField(field);
  if (kind === "claim") {
    const { path, item } = splitClaimField(field);
    return `claim ${path.join(".")}${item === undefined ? "" : ` ${item}`}`;
  }
  const names: Record<string, string> = {
    host: "host",
    header: name,
    query: `?${name}`,
    label: `caller label ${name}`,
    "source ip": "address",
    "remote ip": "client address",
  };
  return names[kind];
}

/** Says what the fields other than the source, the port, the method and the path must be. */
function describeConditions(valueSets: ValueSets, skipped: string): string {
  const phrases = [...valueSets].reverse().flatMap(([field, { only, except, absent }]) => {
    const what = field === skipped ? undefined : nameField(field);
    if (what === undefined) return [];
    // The field for one item of a claim has no value of its own.
    if (splitField(field).kind === "claim" && splitClaimField(field).item !== undefined)
      return absent ? `no ${what}` : what;
    if (only?.length === 0) return `no ${what}`;
    if (only) return `${withExceptions(`${what} ${list(only, "or")}`, except)}${absent ? " or none" : ""}`;
    return except.length > 0 ? `${what} other than ${list(except, "or")}` : `any ${what}`;
  });
  return phrases.length > 0 ? `, with ${phrases.join(" and ")}` : "";
}

function withoutHttp(valueSets: ValueSets): ValueSets {
  return new Map([...valueSets].filter(([field]) => /^label | ip$/.test(field)));
}

function describeCallers({ only, except, absent }: ValueSet = ANY): string {
  if (only) return withExceptions(list([...only, ...(absent ? ["a caller with no identity"] : [])]), except);
  return withExceptions(absent ? "anyone" : "anyone in the mesh", except);
}

function describeAction(valueSets: ValueSets): string {
  const [method = ANY, path] = [valueSets.get("method"), valueSets.get("path")];
  // Outside a URL, a path stands for itself alone.
  const plainly = (names: readonly string[]) => unique(names.map((name) => name.replace(/ \(exactly\)$/, "")));
  const paths = path && withExceptions(path.only ? list(plainly(path.only)) : "any path", plainly(path.except));
  if (isRawTcp(valueSets)) return "open raw TCP connections to";
  if (method.only)
    return `${withExceptions(list(method.only), method.except)} ${paths ?? "any path"}${method.absent ? ", and open raw TCP," : ""} on`;
  if (paths) return `${withExceptions("send any request", method.except)} for ${paths} to`;
  return method.absent && method.except.length === 0
    ? "reach"
    : `${withExceptions(`send any ${method.absent ? "" : "HTTP "}request`, method.except)} to`;
}

function describePorts(port: ValueSet | undefined): string {
  if (!port) return "";
  return port.only
    ? `, port${port.only.length > 1 ? "s" : ""} ${list(port.only)}`
    : `, on ${withExceptions("any port", port.except)}`;
}

export function describeMeshChange(
  { direction, before, after, anonymous, reason }: VerdictChange,
  valueSets: ValueSets,
  destinations: readonly string[],
  proviso = "",
): string {
  const who = describeCallers(valueSets.get("source"));
  const provisos = proviso + describeConditions(isRawTcp(valueSets) ? withoutHttp(valueSets) : valueSets, "");
  const what = `${describeAction(valueSets)} ${list(destinations)}${describePorts(valueSets.get("port"))}${provisos}`;
  if (direction === "unjudged") return `whether ${who} may ${what}: ${reason}`;
  if (after === "deny") return `${who} may no longer ${what}`;
  if (after === "unknown") return `${who} may now be refused when trying to ${what}`;
  if (before === "allow") return `${who} must now pass an authorizer to ${what}`;
  if (after === "external")
    return `${who} may now ${what}, ${anonymous ? "with no credentials, " : ""}if an authorizer agrees`;
  if (before === "deny") return `${who} may now ${what}`;
  return `${who} may now ${what}, with no ${anonymous ? "authorizer" : "authentication"}`;
}

/** As in a route, a path in a URL stands for what is below it too, so a policy's `/a` and `/a/*` are one name. */
function asPrefixes(paths: readonly string[]): string[] {
  const given = new Set(paths);
  return unique(
    paths.map((name) => {
      const path = name.replace(/(?:\/\*| \(exactly\))$/, "");
      return given.has(path) || (given.has(`${path}/*`) && given.has(`${path} (exactly)`)) ? path : name;
    }),
  );
}

/** Names a set of requests from outside, such as `GET a.example/docs (except /docs/private)`. */
export function describeUrls(valueSets: ValueSets, hosts: readonly string[], place = ""): string {
  const [method, path] = [valueSets.get("method"), valueSets.get("path")];
  const paths = path?.only && asPrefixes(path.only);
  const isJoined =
    hosts.length === 1 && valueSets.get("host")?.only && paths?.length === 1 && paths[0]?.startsWith("/");
  const named = !paths ? list(hosts) : isJoined ? `${hosts}${paths}` : `${list(paths)} on ${list(hosts)}`;
  const methods = method?.only ? `${list(method.only)} ` : "";
  const exceptions = unique([
    ...(valueSets.get("host")?.except ?? []),
    ...(method?.except ?? []),
    ...asPrefixes(path?.except ?? []),
  ]);
  const provisos = describeConditions(valueSets, "host");
  return `${withExceptions(methods + named, exceptions)}${place}${provisos && `${provisos},`}`;
}

export function describeUrlChange(
  { direction, before, after, anonymous, reason }: VerdictChange,
  valueSets: ValueSets,
  hosts: readonly string[],
  place: string,
): string {
  const what = describeUrls(valueSets, hosts, place);
  const onlyPaths = valueSets.get("path")?.only;
  const paths = onlyPaths && asPrefixes(onlyPaths);
  if (direction === "unjudged") return `${what.replace(/,$/, "")}: ${reason}`;

  const [is, requires] = (paths ?? hosts).length > 1 ? ["are", "require"] : ["is", "requires"];
  if (after === "deny") return `${what} ${is} no longer reachable`;
  if (after === "unknown") return `${what} may now be refused`;
  const isAuthenticated = after === "external" && !anonymous;
  if (before === "deny") return `${what} ${is} now reachable, ${isAuthenticated ? "after" : "with no"} authentication`;
  if (anonymous === "before") return `${what} ${is} no longer checked by an authorizer, which asked for no credentials`;
  if (anonymous === "after") return `${what} ${is} now checked by an authorizer, which asks for no credentials`;
  return after === "allow" ? `${what} ${is} no longer authenticated` : `${what} now ${requires} authentication`;
}
