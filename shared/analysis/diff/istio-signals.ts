/** The policies of one proxy, as signals. */
import { MARK_CONDITION } from "../../mesh/authorino/route-keys.ts";
import {
  ISTIO_DEFAULTS,
  isUnknown,
  type Limit,
  type MeshRequest,
  type Policy,
  type Rule,
} from "../../mesh/istio/index.ts";
import { observe } from "../../mesh/istio/observed.ts";
import { isTemplate, templateRegex } from "../../mesh/istio/path.ts";
import { unmodelledProxy } from "../../mesh/istio/workload.ts";
import { escapeRegex } from "../../runtime/regex.ts";
import { describePeerModes } from "../authentication.ts";
import { shortPrincipal } from "../chain/enforce.ts";
import type { Model } from "../model.ts";
import { doubtAt, type Workload } from "../workloads.ts";
import { authorinoSignals } from "./authorino-signals.ts";
import { and, type Formula, not, opaque, or, type Pattern, present, test } from "./formula.ts";
import { exactly, exactPath, fieldOfHeader, hostname, inAnyCase, routerHostname, starred } from "./patterns.ts";
import { byLabel, type Signal, within } from "./signal.ts";

/** What is settled when a request comes from a gateway or a router, rather than from any caller to any port. */
export interface Fixed extends Pick<MeshRequest, "principal" | "port" | "metadata"> {
  isHttp?: boolean;
}

const DOMAIN = ISTIO_DEFAULTS.trustDomain;

export function proxySignals(model: Model, workload: Workload, fixed?: Fixed): Signal[] {
  const enforcer = model.enforcer(workload);
  const isHttp = fixed?.isHttp ?? present("method");
  const holds = (limit: Limit, { namespace }: Policy): Formula => {
    const anyValue = () => matches(limit, namespace, fixed?.isHttp !== undefined);
    const formula = fixedTruth(limit, fixed) ?? (limit.negated ? not(anyValue()) : anyValue());
    return limit.httpOnly ? or([not(isHttp), formula]) : formula;
  };
  const ruleHolds = ({ sources, operations, conditions, needsHttp }: Rule, policy: Policy): Formula => {
    const parts = [sources, operations, [conditions]].map((alternatives) =>
      or(alternatives.map((limits) => and(limits.map((limit) => holds(limit, policy))))),
    );
    return and([...parts, needsHttp && policy.action === "ALLOW" ? isHttp : true]);
  };

  const policies = enforcer.policies.map((policy) => ({
    ...policy,
    // What a doubtful policy does is not known, so any edit of it may matter.
    label: [policy.action, policy.provider, policy.doubt && JSON.stringify(policy.object.spec)].join(" "),
    formula: or(policy.rules.map((rule) => ruleHolds(rule, policy))),
  }));
  const authorizers = policies.filter(({ action }) => action === "CUSTOM");
  const custom = or(authorizers.map(({ doubt, formula }) => doubt !== undefined || formula));
  const asked = or(authorizers.map(({ provider, formula }) => provider === model.settings.provider && formula));
  // One ALLOW policy closes all that none grants, and a second provider fails every CUSTOM rule.
  const inForce = policies.flatMap(({ action, label }) =>
    action === "DENY" ? [] : { label: `in force ${label}`, formula: action === "ALLOW" || custom },
  );
  // An authorizer may set any header, so behind one only a rule that tests none surely holds, and any other may.
  const behind = enforcer.policies.filter(({ action }) => custom !== false && action !== "CUSTOM");
  const headerless = behind.some(({ rules }) => rules.some(testsHeaders))
    ? behind.flatMap((policy) =>
        policy.rules.map((rule) => ({
          label: `${policy.action} ${testsHeaders(rule) ? "may hold" : "holds"}`,
          formula: ruleHolds(withoutHeaders(rule), policy),
        })),
      )
    : [];
  const unmodelled = unmodelledProxy(workload);
  return [
    ...byLabel([...policies, ...inForce]).values(),
    ...within("with any headers", custom, [...byLabel(headerless).values()]),
    // Whether a CUSTOM policy applies to raw TCP is another question than whether it applies to HTTP.
    ...(custom === false ? [] : [{ label: "http", formula: and([custom, isHttp]), routing: true }]),
    // Under a key it is the route that picks the AuthConfig.
    ...(asked === false || fixed?.metadata?.[MARK_CONDITION] === "keyed"
      ? []
      : within("authorino", isHttp, authorinoSignals(model, asked))),
    ...(unmodelled ? [{ label: `doubt ${unmodelled}`, formula: true }] : []),
    ...(enforcer.policies.length > 0 ? [{ label: "bypassed", formula: bypassed(workload, fixed) }] : []),
  ];
}

/** Where mutual TLS is disabled, the policies see every caller as one with no identity. */
export function plaintextSignals(model: Model, workload: Workload, fixed?: Fixed): Signal[] {
  if (!describePeerModes(model.peerModes(workload))?.includes("DISABLE")) return [];
  return within("plain", true, proxySignals(model, workload, { ...fixed, principal: null }));
}

const isOnHeader = ({ attribute }: Limit) => /^request\.headers\[(?!:|host\])/i.test(attribute);
const testsHeaders = ({ conditions }: Rule) => conditions.some(isOnHeader);

function withoutHeaders(rule: Rule): Rule {
  return { ...rule, conditions: rule.conditions.filter((limit) => !isOnHeader(limit)) };
}

/** The requests that the sidecar may not see. */
function bypassed(workload: Workload, fixed: Fixed | undefined): Formula {
  const { doubt, capture } = workload;
  if (fixed || doubt || !capture) return doubtAt(workload, fixed?.port) !== undefined;
  const listed = or(capture.ports.map((port) => test("port", exactly(port, port))));
  return capture.only ? not(listed) : listed;
}

function fixedTruth(limit: Limit, fixed: Fixed | undefined): boolean | undefined {
  if (!fixed || limit.httpOnly) return undefined;
  const truth = limit.holds(observe(fixed, ISTIO_DEFAULTS));
  return isUnknown(truth) ? undefined : truth;
}

function matches({ attribute, values }: Limit, namespace: string, isByUrl: boolean): Formula {
  const anyOf = (field: string, pattern: (value: string) => Pattern) =>
    or(values.map((value) => test(field, pattern(value))));
  const [, header] = /^request\.headers\[(.*)\]$/.exec(attribute) ?? [];
  if (header !== undefined && !/^:(?!authority$|method$)/i.test(header)) {
    return anyOf(fieldOfHeader(header), (value) => starred(value, value));
  }
  switch (attribute) {
    case "source.principal":
      return anyOf("source", principal);
    case "source.namespace":
      return anyOf("source", inNamespace);
    case "source.serviceAccount":
      return anyOf("source", (value) => account(value.includes("/") ? value : `${namespace}/${value}`));
    case "source.trustDomain":
      return anyOf("source", inTrustDomain);
    case "destination.port":
      return anyOf("port", (value) => exactly(String(Number(value)), String(Number(value))));
    case "request.method":
      return anyOf("method", (value) => starred(value, value, "X"));
    case "request.host":
      return or(hostPatterns(values).map((pattern) => test("host", pattern)));
    case "request.path":
      return anyOf("path", (value) => path(value, isByUrl));
    default: {
      // `:path` holds the query too, so `explain` decides it although the search cannot.
      const unknown = or(
        values.map((value) => opaque(`${attribute} ${value}`, header?.toLowerCase() === ":path" ? "istio" : undefined)),
      );
      return attribute.startsWith("request.auth.") ? and([present("header authorization"), unknown]) : unknown;
    }
  }
}

/** A name on any port is the one test that a gateway makes too, and with a final dot as well, that of a router. */
function hostPatterns(values: readonly string[]): Pattern[] {
  const listed = new Set(values);
  const onAnyPort = (name: string) => listed.has(name) && listed.has(`${name}:*`);
  return values.map((value) => {
    const name = value.replace(/\.?(?::\*)?$/, "");
    const isName = /^[a-z0-9.-]*[a-z0-9]$/.test(name) && onAnyPort(name);
    if (isName && onAnyPort(`${name}.`)) return routerHostname(name);
    if (isName && !value.startsWith(`${name}.`)) return hostname(name);
    return inAnyCase(starred(value.toLowerCase(), listed.has(name) ? name : value));
  });
}

function path(value: string, isByUrl: boolean): Pattern {
  if (!isTemplate(value)) {
    const pattern = starred(value === "/*" ? "*" : value, value, "/x");
    return isByUrl && pattern.exact ? exactPath(value) : pattern;
  }
  const literal = { is: "start", text: value.slice(0, value.indexOf("{")) } as const;
  return { regex: templateRegex(value), name: value, sample: value.replace(/\{\*+\}/g, "1"), literal };
}

function principal(value: string): Pattern {
  const [domain = "", ...identity] = value.split("/");
  // Istio writes out the mesh's own trust domain where a prefix names it.
  const isOwn = identity.length === 4 && /^[^*]+\*$/.test(domain) && DOMAIN.startsWith(domain.slice(0, -1));
  const written = isOwn ? [DOMAIN, ...identity].join("/") : value;
  return starred(written, shortPrincipal(written), written.startsWith("*/ns/") ? DOMAIN : `${DOMAIN}/ns/any/sa/x`);
}

function inNamespace(value: string): Pattern {
  const regex = `/ns/${value}/`.split("*").map(escapeRegex).join(".*");
  return { regex, name: `any account in ${value}`, sample: `${DOMAIN}/ns/${value.replaceAll("*", "x")}/sa/anyone` };
}

function account(name: string): Pattern {
  const suffix = `/ns/${name.replace("/", "/sa/")}`;
  return { regex: `${escapeRegex(suffix)}$`, name, sample: DOMAIN + suffix };
}

function inTrustDomain(value: string): Pattern {
  const regex = `^${value.split("*").map(escapeRegex).join("[^/]*")}/`;
  return { regex, name: `any account of ${value}`, sample: `${value.replace("*", "x")}/ns/any/sa/anyone` };
}
