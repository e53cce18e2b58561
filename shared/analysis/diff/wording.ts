/** A change of access, in a reviewer's words. */
import { unique } from "../../runtime/collections.ts";
import type { Labels } from "../workloads.ts";
import { type Extent, type Extents, isRawTcp } from "./extent.ts";
import { partsOf } from "./fields.ts";
import type { Shift } from "./shift.ts";

const NAMES_SHOWN = 4;
const ANY: Extent = { except: [], absent: true };

/** `a, b and c`, and past a few, a count of the rest. */
export function list(names: readonly string[], conjunction = "and"): string {
  const rest = names.length - (NAMES_SHOWN - 1);
  const shown = names.length > NAMES_SHOWN ? [...names.slice(0, NAMES_SHOWN - 1), `${rest} more`] : names;
  return shown.length > 1 ? `${shown.slice(0, -1).join(", ")} ${conjunction} ${shown.at(-1)}` : shown.join();
}

export function describePods(labels: Labels): string {
  const terms = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  return `pods with ${terms.sort().join(",")}`;
}

function but(text: string, except: readonly string[]): string {
  return except.length > 0 ? `${text} (except ${list(except)})` : text;
}

/** What the fields other than the source, the port, the method and the path must be. */
function conditions(extents: Extents, skipped: string): string {
  const phrases = [...extents].reverse().flatMap(([field, { only, except, absent }]) => {
    const { kind, name } = partsOf(field);
    if (field === skipped || !["host", "header", "query"].includes(kind)) return [];
    const what = kind === "host" ? "host" : kind === "query" ? `?${name}` : name;
    if (only?.length === 0) return `no ${what}`;
    if (only) return `${but(`${what} ${list(only, "or")}`, except)}${absent ? " or none" : ""}`;
    return except.length > 0 ? `${what} other than ${list(except, "or")}` : `any ${what}`;
  });
  return phrases.length > 0 ? `, with ${phrases.join(" and ")}` : "";
}

function callers({ only, except, absent }: Extent = ANY): string {
  if (only) return but(list([...only, ...(absent ? ["a caller with no identity"] : [])]), except);
  return but(absent ? "anyone" : "anyone in the mesh", except);
}

function action(extents: Extents): string {
  const [method = ANY, path] = [extents.get("method"), extents.get("path")];
  const paths = path && but(path.only ? list(path.only) : "any path", path.except);
  if (isRawTcp(extents)) return "open raw TCP connections to";
  if (method.only)
    return `${but(list(method.only), method.except)} ${paths ?? "any path"}${method.absent ? ", and open raw TCP," : ""} on`;
  if (paths) return `${but("send any request", method.except)} for ${paths} to`;
  return method.absent && method.except.length === 0
    ? "reach"
    : `${but(`send any ${method.absent ? "" : "HTTP "}request`, method.except)} to`;
}

function ports(port: Extent | undefined): string {
  if (!port) return "";
  return port.only
    ? `, port${port.only.length > 1 ? "s" : ""} ${list(port.only)}`
    : `, on ${but("any port", port.except)}`;
}

export function inMesh(
  { direction, before, after, doubt }: Shift,
  extents: Extents,
  destinations: readonly string[],
  proviso = "",
): string {
  const who = callers(extents.get("source"));
  const provisos = proviso + (isRawTcp(extents) ? "" : conditions(extents, ""));
  const what = `${action(extents)} ${list(destinations)}${ports(extents.get("port"))}${provisos}`;
  if (direction === "unjudged") return `whether ${who} may ${what}: ${doubt}`;
  if (after === "deny") return `${who} may no longer ${what}`;
  if (after === "unknown") return `${who} may now be refused when trying to ${what}`;
  if (before === "allow") return `${who} must now pass an authorizer to ${what}`;
  if (after === "external") return `${who} may now ${what}, if an authorizer agrees`;
  return `${who} may now ${what}${before === "external" ? ", with no authentication" : ""}`;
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

export function byUrl(
  { direction, before, after, doubt }: Shift,
  extents: Extents,
  hosts: readonly string[],
  place: string,
): string {
  const [method, path] = [extents.get("method"), extents.get("path")];
  const paths = path?.only && asPrefixes(path.only);
  const isJoined = hosts.length === 1 && extents.get("host")?.only && paths?.length === 1 && paths[0]?.startsWith("/");
  const named = !paths ? list(hosts) : isJoined ? `${hosts}${paths}` : `${list(paths)} on ${list(hosts)}`;
  const methods = method?.only ? `${list(method.only)} ` : "";
  const exceptions = unique([
    ...(extents.get("host")?.except ?? []),
    ...(method?.except ?? []),
    ...asPrefixes(path?.except ?? []),
  ]);
  const provisos = conditions(extents, "host");
  const what = `${but(methods + named, exceptions)}${place}${provisos && `${provisos},`}`;
  if (direction === "unjudged") return `${what.replace(/,$/, "")}: ${doubt}`;

  const [is, requires] = (paths ?? hosts).length > 1 ? ["are", "require"] : ["is", "requires"];
  if (after === "deny") return `${what} ${is} no longer reachable`;
  if (after === "unknown") return `${what} may now be refused`;
  if (before === "deny")
    return `${what} ${is} now reachable, ${after === "allow" ? "with no" : "after"} authentication`;
  return after === "allow" ? `${what} ${is} no longer authenticated` : `${what} now ${requires} authentication`;
}
