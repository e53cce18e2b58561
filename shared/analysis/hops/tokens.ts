/**
 * What a proxy's RequestAuthentications make of a request's token. One that has none goes on without claims, one with a
 * valid token goes on with them, and one with anything else in a token's place gets 401.
 *
 * A query may send a real token, which is verified here, or give the claims of one that is taken to be valid. The solver
 * tries only the latter, and text that is no token.
 */
import { describeObject, objectKey } from "../../cluster/object.ts";
import { decodeJwt } from "../../mesh/istio/jwt.ts";
import { RequestAuthentication } from "../../mesh/istio/kinds.ts";
import {
  isMeantFor,
  type JwtRule,
  listTokenPlaces,
  readTokenPolicy,
  splitClaims,
  type TokenPlace,
  type TokenPolicy,
  verifyToken,
} from "../../mesh/istio/request-authentication.ts";
import { IS_HTTP } from "../../mesh/istio/rule.ts";
import { indexByScope } from "../../mesh/istio/scope.ts";
import { type Derived, type Fact, type FactChanges, type Facts, headerField } from "../../mesh/predicate/fields.ts";
import { ANY_VALUE } from "../../mesh/predicate/patterns.ts";
import { all, any, type FieldCheck, match, type Predicate, present } from "../../mesh/predicate/predicate.ts";
import { unknown } from "../../mesh/predicate/truth.ts";
import { cached, groupBy, unique } from "../../runtime/collections.ts";
import { type Model, type Pod, perModel } from "../model.ts";
import { always, type Case, cannotTell, changing, deny, firstMatch, type Hop, type TraceStep } from "./hop.ts";

export const indexTokenPolicies = perModel((model) => {
  const all = model.ofKind(RequestAuthentication).map(readTokenPolicy);
  return { all, at: indexByScope(all, model.mesh.rootNamespace), hops: new Map<string, TokenHops>() };
});

export interface TokenHops {
  /** Sets the field `token`, for the policies. */
  verify: Hop;
  /** Takes the token off a request that goes on to another proxy. This is absent if no RequestAuthentication applies. */
  strip?: Hop[];
}

/** Raw TCP has no place for a token, which the solver must be told. */
const HAS_CLAIMS = all([IS_HTTP, present("claims")]);

const NO_TOKEN_RULES: TokenHops = {
  verify: always({
    changes: { token: null },
    notes: (facts) => {
      const carriesToken =
        typeof facts("claims") === "string" || /^Bearer /.test(String(facts("header authorization")));
      return carriesToken
        ? ["No RequestAuthentication applies where a policy asks for a token, so the token counts for nothing there."]
        : [];
    },
  }),
};

/** Files with no RequestAuthentication at all may leave those to whoever runs the mesh. */
const TOKEN_RULES_ELSEWHERE: TokenHops = {
  verify: firstMatch([
    {
      when: HAS_CLAIMS,
      assumes: () => ["a RequestAuthentication that is not in the files verifies the token"],
      changes: { token: { ...deriveClaims({}, (facts) => facts("claims")), searchedAs: "claims" } },
    },
    {
      when: any(listTokenPlaces({}).map((place) => ({ ...holdsSomething(place), usually: false }))),
      changes: {
        token: unknown("no RequestAuthentication is in the files to verify the token; --claims takes it as verified"),
      },
    },
    { when: true, changes: { token: null } },
  ]),
};

export function findTokenHops(model: Model, { workload, service }: Pod): TokenHops {
  const { all, at, hops } = indexTokenPolicies(model);
  if (all.length === 0 && model.offline) return TOKEN_RULES_ELSEWHERE;
  const policies = at(workload, service).filter(({ rules, problem }) => rules.length > 0 || problem);
  if (policies.length === 0) return NO_TOKEN_RULES;
  return cached(hops, policies.map(({ object }) => objectKey(object)).join(), () => buildHops(policies));
}

interface PlacedRule {
  policy: TokenPolicy;
  rule: JwtRule;
  index: number;
}

function readToken({ field, extract }: TokenPlace, facts: Facts): string | undefined {
  const value = facts(field);
  return typeof value === "string" ? extract(value) : undefined;
}

function trace({ policy, index }: PlacedRule, text: string): TraceStep[] {
  return [{ stage: "token", object: policy.object, text: `jwtRules[${index}] ${text}` }];
}

function buildHops(policies: readonly TokenPolicy[]): TokenHops {
  const rules = policies.flatMap((policy) => policy.rules.map((rule, index) => ({ policy, rule, index })));
  const looks = rules.flatMap((placed) => listTokenPlaces(placed.rule).map((place) => ({ ...placed, place })));
  const places = [...new Map(looks.map(({ place }) => [place.id, place])).values()];
  const isFilled = places.map(holdsSomething);
  const names = unique(policies.map(({ object }) => describeObject(object))).join(" and ");

  // Envoy removes the headers that any rule writes, so that a client cannot forge them.
  const cleared = Object.fromEntries(
    rules.flatMap(({ rule }) => Object.keys(listOutputs(rule))).map((field) => [field, null]),
  );

  const unreadable = policies.flatMap(({ object, problem }): Case[] =>
    problem
      ? [
          {
            when: true,
            next: cannotTell("unreadable-object", `${describeObject(object)} cannot be read: ${problem}`, "tokens"),
          },
        ]
      : [],
  );
  const claimed = rules.map(
    (placed): Case => ({
      when: all([IS_HTTP, isMeantFor(placed.rule, "claims")]),
      steps: () => trace(placed, "takes the claims as verified"),
      changes: {
        ...cleared,
        ...listOutputs(placed.rule),
        token: { ...deriveClaims(placed.rule, (facts) => facts("claims")), searchedAs: "claims" },
      },
    }),
  );
  // Envoy's answer to several tokens depends on the order in which it finds them.
  const several: Case = {
    when: any(isFilled.map((each, at) => all([{ ...each, usually: false }, any(isFilled.slice(at + 1))]))),
    next: cannotTell("unknown-condition", "the request has tokens in several places"),
  };
  const sent = looks.map(({ place, ...placed }): Case => {
    const passes = (value: string) => {
      const token = place.extract(value);
      const result = token !== undefined && verifyToken(placed.rule, token);
      return typeof result === "string" ? false : result;
    };
    const readClaims = (facts: Facts) => JSON.stringify(decodeJwt(readToken(place, facts) ?? "")?.claims ?? {});
    return {
      when: { type: "check", field: place.field, id: "a valid token", passes, usually: false },
      steps: () => trace(placed, "accepts it"),
      changes: { ...cleared, ...listOutputs(placed.rule), token: deriveClaims(placed.rule, readClaims) },
    };
  });
  const traceRefusals = (facts: Facts) =>
    looks.flatMap(({ place, ...placed }) => {
      const token = readToken(place, facts);
      const result = token !== undefined && verifyToken(placed.rule, token);
      return typeof result === "string" ? trace(placed, `refuses it: ${result}`) : [];
    });

  const verify = firstMatch([
    ...unreadable,
    withOtherToken(places, cleared),
    ...claimed,
    {
      when: HAS_CLAIMS,
      next: deny(`the token is not of an issuer and audience that ${names} accepts, so the proxy answers 401`),
    },
    several,
    ...sent,
    {
      when: any(isFilled),
      steps: traceRefusals,
      next: deny(`the token is not one that ${names} accepts, so the proxy answers 401`),
    },
    { when: true, changes: { ...cleared, token: null } },
  ]);
  return {
    verify,
    strip: [changing({ "token places": JSON.stringify(places.map(({ id }) => id)) }), buildStripHop(rules)],
  };
}

/**
 * The solver gives a request one token, which every proxy finds. But a proxy that looks in other places than the one
 * before it may find another token, or none. This case makes such a request one that is not searched, where it would
 * otherwise count as denied. No query takes the case, since a query says where its tokens are.
 */
function withOtherToken(places: readonly TokenPlace[], cleared: FactChanges): Case {
  const own = places.map(({ id }) => id);
  const lookedEarlier = (id: string, holds: (ids: string[]) => boolean): FieldCheck => ({
    type: "check",
    field: "token places",
    id,
    passes: (earlier) => holds(JSON.parse(earlier)),
    usually: false,
  });
  const mayFindNone = all([lookedEarlier(`beyond ${own}`, (ids) => ids.some((id) => !own.includes(id))), HAS_CLAIMS]);
  const mayFindAnother = places.map(({ id, field, tried = ANY_VALUE }) =>
    all([lookedEarlier(`not in ${id}`, (ids) => !ids.includes(id)), match(field, tried)]),
  );
  return {
    when: onlyAsUnsearched(`another token ${own}`, all([any([mayFindNone, ...mayFindAnother]), IS_HTTP])),
    changes: { ...cleared, token: { id: "another token", derive: () => unknown("the other token is not known") } },
  };
}

/**
 * A condition that never holds for a query, and that the solver takes to hold for some of the `candidates`, without
 * knowing which. It is made of two checks, whose fields matter only in that every HTTP request has them.
 */
function onlyAsUnsearched(id: string, candidates: Predicate): FieldCheck {
  // A check with no `usually` is one that the solver leaves open.
  const someOfThem: FieldCheck = { type: "check", field: "path and query", id, passes: () => true };
  return { type: "check", field: "method", id, passes: () => false, usually: all([candidates, someOfThem]) };
}

function holdsSomething({ id, field, extract, tried }: TokenPlace): FieldCheck {
  const usually: Predicate = tried !== undefined && match(field, tried);
  return { type: "check", field, id, passes: (value) => extract(value) !== undefined, usually };
}

/** The headers in which a rule passes claims on, which the policies see too. */
function listOutputs({ outputPayloadToHeader, outputClaimToHeaders }: JwtRule): FactChanges {
  const names = [outputPayloadToHeader || [], ...(outputClaimToHeaders ?? []).map(({ header }) => header)].flat();
  return Object.fromEntries(
    names.map((name) => [headerField(name), unknown(`a RequestAuthentication sets the header ${name}`)]),
  );
}

function deriveClaims(rule: JwtRule, readClaims: (facts: Facts) => Fact): Derived {
  return {
    id: "the verified token",
    derive(facts) {
      const claims = readClaims(facts);
      return typeof claims === "string" ? JSON.stringify(splitClaims(rule, JSON.parse(claims))) : claims;
    },
  };
}

/** Unless a rule says `forwardOriginalToken`, the next proxy sees a request with no token. */
function buildStripHop(rules: readonly PlacedRule[]): Hop {
  const cases = [...groupBy(rules, ({ rule }) => JSON.stringify([rule.issuer, rule.audiences])).values()].flatMap(
    ([first]): Case[] => {
      if (!first) return [];
      const { rule } = first;
      // Envoy leaves a cookie where it is.
      const places = listTokenPlaces(rule).filter(({ field }) => field !== "header cookie");
      const keepsToken = rule.forwardOriginalToken || places.length === 0;
      const removed = keepsToken ? [] : [["claims", null], ...places.map(({ field }) => [field, null])];
      const changes: FactChanges = Object.fromEntries(removed);
      const steps = () => (keepsToken ? [] : trace(first, "takes it off the request"));
      return [{ when: isMeantFor(rule, "token"), changes, steps }];
    },
  );
  return firstMatch(cases);
}
