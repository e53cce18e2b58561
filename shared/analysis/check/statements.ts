/**
 * Proves a team's own statements over all requests. A statement selects requests, and says what is expected of them:
 *
 *     { to: shop/db, only: [shop/api] }                              every other caller is denied
 *     { from: outside, paths: [/admin], expect: authenticated }      none gets through without credentials
 *
 * It is proven if the solver finds no selected request that may fare otherwise.
 */

import * as z from "zod";
import { formatPrincipal } from "../../mesh/istio/mesh.ts";
import { IS_HTTP } from "../../mesh/istio/rule.ts";
import { principalPattern } from "../../mesh/istio/values.ts";
import { callerHasLabels, callerIsIn } from "../../mesh/predicate/callers.ts";
import type { FactChanges } from "../../mesh/predicate/fields.ts";
import { exact, hostname } from "../../mesh/predicate/patterns.ts";
import { all, any, match, not, type Predicate, present } from "../../mesh/predicate/predicate.ts";
import { type Parsed, parse } from "../../runtime/parse.ts";
import { listServicePorts } from "../backends.ts";
import { hasCallersOutsideMesh } from "../hops/callers.ts";
import type { Model } from "../model.ts";
import { OUTSIDE, parseName, parseQuery } from "../query.ts";
import {
  type Caller,
  FROM_OUTSIDE,
  listCallers,
  listExposedServices,
  listWaysIn,
  listWaysTo,
  NO_CREDENTIALS,
  readUrl,
  selectPath,
  type Target,
  targetArrivals,
  targetDestination,
  targetIngress,
} from "../reach/targets.ts";
import type { Formula } from "../solver/formula.ts";
import type { Workload } from "../workloads.ts";
import { type Breach, findBreach } from "./breaches.ts";
import { coversIngress, findGap, findSlip, findUnknownBackend } from "./gaps.ts";

const oneOrMore = <Item extends z.ZodType>(item: Item) =>
  z.preprocess((value) => [value].flat(), z.array(item).min(1)).optional();
const text = (pattern: RegExp, expected: string) => z.string(expected).regex(pattern, expected);

const NAME = "[a-z0-9](?:[-a-z0-9.]*[a-z0-9])?";
const LABEL = String.raw`[\w./-]+=[\w.-]*`;
const caller = text(
  new RegExp(String.raw`^(?:${OUTSIDE}|${NAME}/(?:${NAME}|\*|${LABEL}(?:,${LABEL})*))$`),
  `expected NAMESPACE/ACCOUNT, NAMESPACE/*, NAMESPACE/KEY=VALUE or "${OUTSIDE}"`,
);
const destination = text(
  new RegExp(`^(?:[A-Z][A-Za-z]*/)?${NAME}/${NAME}$`),
  "expected NAMESPACE/ACCOUNT or KIND/NAMESPACE/NAME",
);

const statementSchema = z
  .strictObject({
    name: z.string("required").min(1),
    environments: oneOrMore(z.string()),
    to: oneOrMore(destination),
    url: oneOrMore(
      z
        .string()
        .refine(
          (url) => parseQuery({ url }).ok && !url.includes("?"),
          "expected http://HOST/PATH or https://HOST/PATH",
        ),
    ),
    from: oneOrMore(caller),
    only: z.preprocess((value) => [value].flat(), z.array(caller)).optional(),
    ports: oneOrMore(z.int().min(1).max(65_535)),
    hosts: oneOrMore(text(/^(?:\*\.)?[a-z\d.-]+$/, "expected a hostname in lower case, which may start with *.")),
    methods: oneOrMore(text(/^[A-Z][A-Z-]*$/, "expected a method in upper case")),
    paths: oneOrMore(
      text(
        /^(?!.*\/\.\.?(?:\/|$))\/[!$&'()+,\-./\d:;=@A-Z_a-z~]*$/,
        "expected a path without wildcards or escapes; it stands for all below it too",
      ),
    ),
    expect: z.enum(["denied", "authenticated", "allowed"]).optional(),
  })
  .superRefine(({ to, url, from, only, ports, expect }, context) => {
    const problems = [
      !expect && !only && "needs expect or only",
      only && (from ?? (expect && expect !== "denied")) && "only goes with neither from nor expect",
      to && url && "to does not go with url",
      !to && (only ?? ports) && "only and ports need to",
      !to && (from ?? (url ? [OUTSIDE] : [])).join() !== OUTSIDE && `needs to, url, or from: ${OUTSIDE}`,
      !to && !url && expect === "allowed" && "expect: allowed needs to or url",
    ];
    for (const message of problems) if (message) context.addIssue({ code: "custom", message });
  });

export type Statement = z.output<typeof statementSchema>;

export function parseStatement(input: unknown): Parsed<Statement> {
  return parse(statementSchema, input);
}

export type Proof = { status: "proven" } | ({ status: "broken" | "undecided" } & Omit<Breach, "isCertain">);

export function prove(model: Model, statement: Statement): Proof {
  const slip = findSlip(model, statement);
  if (slip) return { status: "undecided", summary: slip };

  const { expect = "denied" } = statement;
  let doubt: Breach | undefined;
  for (const { target, selected } of listTargets(model, statement)) {
    const breach = findBreach(model, target, selected, expect);
    if (breach?.isCertain) return toProof(breach);
    doubt ??= breach ?? (expect === "allowed" ? findUnknownBackend(model, target, selected) : undefined);
  }
  if (doubt) return toProof(doubt);
  const gap = findGap(model, statement) ?? describeGrantOutsideMesh(model, statement);
  return gap ? { status: "undecided", summary: gap } : { status: "proven" };
}

/** The search takes a caller outside the mesh to have no identity. But a gateway has one anywhere, and so has a pod that asks for a sidecar. */
function describeGrantOutsideMesh(model: Model, statement: Statement): string | undefined {
  if (!statement.only || !hasCallersOutsideMesh(model)) return undefined;
  for (const { target, selected } of listTargets(model, statement, { "source proxy": "sidecar" })) {
    const breach = findBreach(model, target, selected, "denied");
    const caller = breach?.example && "from" in breach.example ? breach.example.from : "a caller";
    if (breach) return `${caller} is outside the mesh, but would get through with a proxy, as a gateway has`;
  }
  return undefined;
}

function toProof({ isCertain, ...breach }: Breach): Proof {
  return { status: isCertain ? "broken" : "undecided", ...breach };
}

function selectRequests({ ports, hosts, methods, paths }: Statement): Predicate {
  const oneOf = <Value>(values: readonly Value[] | undefined, select: (value: Value) => Predicate) =>
    !values || any(values.map(select));
  return all([
    oneOf(ports, (port) => match("port", exact(String(port)))),
    (hosts ?? methods ?? paths) ? IS_HTTP : true,
    oneOf(hosts, (name) => match("host", hostname(name))),
    oneOf(methods, (method) => match("method", exact(method))),
    oneOf(paths, selectPath),
  ]);
}

/** `selected` narrows a target to the requests that the statement is about. */
function* listTargets(
  model: Model,
  statement: Statement,
  facts: FactChanges = {},
): Generator<{ target: Target; selected: Formula }> {
  const { to, url, from, only, expect } = statement;
  const assumed = expect === "authenticated" ? { ...facts, ...NO_CREDENTIALS } : facts;
  const selection = selectRequests(statement);
  const select = (target: Target, senders: Predicate = true) => ({
    target,
    selected: target.translate(all([senders, selection])),
  });
  if (to) {
    const groups = from?.flatMap((name) => resolveCallers(model, name)) ?? [
      { senders: not(any((only ?? []).map((name) => selectCallers(model, name)))) },
    ];
    for (const destination of to.flatMap((name) => listWaysTo(model, name, { everyAddress: true }))) {
      // What is to be allowed need only be so in the usual way, and what is to be denied must be so in every way.
      if (expect === "allowed" && (destination.direct || (destination.protocol && !destination.through))) continue;
      for (const { caller, senders } of groups)
        yield select(targetDestination(model, destination, caller, assumed), senders);
    }
    if (!coversIngress(statement)) return;
    for (const name of to) {
      const atPods = (pod: Workload) =>
        selectRequests({ ...statement, ports: listPodPorts(model, name, pod, statement) });
      yield* targetArrivals(model, name, atPods, assumed);
    }
  } else if (url) {
    for (const { ingress, selection } of url.map(readUrl))
      yield select(targetIngress(model, ingress, assumed), selection);
  } else {
    for (const ingress of listWaysIn(model, true)) yield select(targetIngress(model, ingress, assumed));
    for (const { object: _, ...service } of listExposedServices(model)) {
      yield select(targetDestination(model, service, FROM_OUTSIDE, assumed));
    }
  }
}

/** A statement about a Service names the Service's own ports. */
function listPodPorts(model: Model, to: string, pod: Workload, { ports }: Statement): number[] | undefined {
  const { kind, name } = parseName(to);
  if (kind !== "Service" || !ports) return ports;
  const named = listServicePorts(model, pod).filter(
    (each) => each.service.metadata.name === name && ports.includes(each.port),
  );
  return named.some(({ podPort }) => podPort === undefined) ? undefined : named.flatMap(({ podPort }) => podPort ?? []);
}

/** An account stands for its known pods, as it does for `explain`. */
function resolveCallers(model: Model, name: string): { caller?: Caller; senders: Predicate }[] {
  if (/[*=]/.test(name)) return [{ senders: selectCallers(model, name) }];
  return listCallers(model, name).map((caller) => ({ caller, senders: true }));
}

function selectCallers({ mesh }: Model, name: string): Predicate {
  if (name === OUTSIDE) return not(present("source"));
  const [namespace = "", rest = ""] = name.split(/\/(.*)/);
  if (!/[*=]/.test(rest))
    return match("source", principalPattern(formatPrincipal(namespace, rest, mesh.trustDomain), mesh));
  const matchLabels = rest === "*" ? {} : Object.fromEntries(rest.split(",").map((term) => term.split("=")));
  return all([callerIsIn(namespace, mesh.trustDomain), callerHasLabels({ matchLabels })]);
}
