/** Puts the entries of `who-can` into words. No list is cut short, since each entry is a claim about who gets in. */
import { nameField } from "../../shared/analysis/diff/wording.ts";
import { OUTSIDE } from "../../shared/analysis/query.ts";
import type { Access } from "../../shared/analysis/reach/who-can.ts";
import type { ValueSet } from "../../shared/analysis/solver/value-sets.ts";
import type { Field } from "../../shared/mesh/predicate/fields.ts";
import { groupBy } from "../../shared/runtime/collections.ts";
import { type Paint, printable, VERDICT_STYLES } from "./style.ts";

export function formatAccess(access: readonly Access[], paint: Paint): string {
  if (access.length === 0) return "No request gets through.\n";
  const width = Math.max(...new Set(access.map(({ verdict }) => verdict.length)));
  const blocks = [...groupBy(access, describeDestination)].map(([destination, entries]) => {
    const lines = entries.flatMap((entry) => [
      `  ${paint(VERDICT_STYLES[entry.verdict], entry.verdict.padEnd(width))}  ${printable(`${describeCallers(entry)}: ${describeRequests(entry)}`)}`,
      ...listCauses(entry).map((cause) => `  ${" ".repeat(width)}    ${paint("dim", cause)}`),
    ]);
    return [paint("bold", destination), ...lines].join("\n");
  });
  return `${blocks.join("\n\n")}\n`;
}

const isThroughIngress = ({ destination }: Access) => /^https? port /.test(destination);

export function describeDestination(entry: Access): string {
  return isThroughIngress(entry) ? `From outside, over ${entry.destination.replace(" ", " on ")}` : entry.destination;
}

function describeSet({ only, except }: ValueSet, anyValue: string): string {
  return (only?.join(", ") ?? anyValue) + (except.length > 0 ? ` (except ${except.join(", ")})` : "");
}

/** Writes the prefix `/a` without `/a` itself as `/a/*`. */
function nameWhatIsBelow({ only, except }: ValueSet): ValueSet {
  const prefixes = (only ?? []).filter((path) => /[^/*]$/.test(path) && except.includes(`${path} (exactly)`));
  return {
    only: only?.map((path) => (prefixes.includes(path) ? `${path}/*` : path)),
    except: except.filter((path) => !prefixes.some((prefix) => path === `${prefix} (exactly)`)),
  };
}

export function describeCallers(entry: Access): string {
  const { from, requests } = entry;
  const { source } = requests;
  if (from !== undefined) return from === OUTSIDE && isThroughIngress(entry) ? "anyone" : from;
  if (!source) return "anyone";
  if (!source.only) return describeSet(source, source.absent ? "anyone" : "any account");
  return describeSet({ ...source, only: [...source.only, ...(source.absent ? [OUTSIDE] : [])] }, "");
}

export function describeRequests(entry: Access): string {
  const { source: _, port, method, path, ...conditions } = entry.requests;
  const host = isThroughIngress(entry) ? conditions.host : undefined;
  const isRawTcp = method?.only?.length === 0;
  const paths = path && describeSet(nameWhatIsBelow(path), "any path");
  const methods = method && describeSet(method, "any method");
  const http = [methods ?? "any request", paths && `for ${paths}`, host && `at ${describeSet(host, "any host")}`]
    .filter(Boolean)
    .join(" ");
  const what = isRawTcp
    ? "raw TCP"
    : method?.absent
      ? `${http}, and raw TCP,`
      : method || paths || isThroughIngress(entry)
        ? http
        : "anything";
  const where = isThroughIngress(entry)
    ? ""
    : port
      ? ` on ${port.only ? "port " : ""}${describeSet(port, "any port")}`
      : " on any port";
  const provisos = Object.entries(conditions).flatMap(([field, set]) =>
    set && set !== host ? describeCondition(field as Field, set) : [],
  );
  return `${what}${where}${provisos.length > 0 ? `, with ${provisos.join(" and ")}` : ""}`;
}

function describeCondition(field: Field, set: ValueSet): string {
  const name = (field.startsWith("header ") ? undefined : nameField(field)) ?? field;
  if (set.only?.length === 0) return `no ${name}`;
  const values = set.only
    ? `${name} ${describeSet({ ...set, only: [set.only.join(" or ")] }, "")}`
    : describeSet(set, `any ${name}`);
  return set.absent ? `${values} or none` : values;
}

export function listCauses({ policies, routes, services, reason, credentials, undeclaredPorts }: Access): string[] {
  const route = routes.join(" or ") + (services.length > 0 ? ` to Service ${services.join(" or ")}` : "");
  return [
    ...(routes.length > 0 ? [route] : []),
    ...policies.map(({ object, file, line }) => (file ? `${object}  ${file}:${line}` : object)),
    ...(credentials === "required" ? ["an authorizer asks for credentials"] : []),
    ...(reason ? [reason] : []),
    ...(undeclaredPorts ? ["probably nothing listens there, since no container or Service declares such a port"] : []),
  ];
}
