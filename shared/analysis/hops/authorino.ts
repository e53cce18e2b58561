/**
 * What Authorino does with a request: the AuthConfig that it picks, and the rules that then run.
 * https://docs.kuadrant.io/latest/authorino/docs/architecture/#the-auth-pipeline-aka-enforcing-protection-in-request-time
 */

import { byAge, type KubeObject } from "../../cluster/object.ts";
import { AuthConfig, listConfigHosts, readReadiness } from "../../mesh/authorino/auth-config.ts";
import { indexHosts } from "../../mesh/authorino/host-lookup.ts";
import { type AuthRule, readAuthRules } from "../../mesh/authorino/rules.ts";
import { AuthPolicy } from "../../mesh/kuadrant/kinds.ts";
import { readSources } from "../../mesh/kuadrant/sources.ts";
import { evaluate } from "../../mesh/predicate/evaluate.ts";
import type { Facts } from "../../mesh/predicate/fields.ts";
import { all, any, certainly, not, type Predicate, possibly } from "../../mesh/predicate/predicate.ts";
import { isUnknown } from "../../mesh/predicate/truth.ts";
import { cached, once } from "../../runtime/collections.ts";
import { type Model, perModel } from "../model.ts";
import { allow, type Case, type Check, deny, firstMatch, type Hop, type TraceStep } from "./hop.ts";

/** Authorino gives a host to the first AuthConfig that lists it. */
const indexConfigs = perModel((model) => {
  const configByHost = new Map<string, KubeObject>();
  for (const config of model.ofKind(AuthConfig).toSorted(byAge)) {
    const { unlinked } = readReadiness(config);
    const free = listConfigHosts(config).filter((host) => !configByHost.has(host) && !unlinked.includes(host));
    for (const host of free) configByHost.set(host, config);
  }
  // Envoy answers 400 to a `Host` with a slash, so only a key can lead to such an entry.
  const realHosts = new Map([...configByHost].filter(([host]) => !host.includes("/")));
  return {
    hosts: indexHosts(realHosts),
    keys: once(() => indexHosts(configByHost)),
    hops: new Map<KubeObject | string, Hop>(),
  };
});

/** For requests that Authorino looks up by `Host`. Only the AuthConfigs that `requests` can lead to are cases. */
export function authorinoByHost(model: Model, requests: readonly Predicate[]): Hop {
  const { hosts, hops } = indexConfigs(model);
  const cases = hosts.candidatesFor(all(requests)).map(
    ({ entry, when }): Case => ({
      when,
      next: [cached(hops, entry, () => configHop(model, entry))],
      explainUnknown: (_, reason) => [`Authorino picks its AuthConfig by Host, and ${reason}`],
    }),
  );
  return firstMatch([...cases, noConfig(model, (facts) => facts("host"))]);
}

/** For the requests of a route whose patch gives Authorino a key to look up. */
export function authorinoByKey(model: Model, key: string): Hop {
  const { keys, hops } = indexConfigs(model);
  return cached(hops, key, () => {
    const config = keys().find(key);
    return config ? configHop(model, config, key) : firstMatch([noConfig(model, () => key)]);
  });
}

/** The policy behind a lookup key, if that is one policy. */
export function findPolicyByKey(model: Model, key: string): KubeObject | undefined {
  const config = indexConfigs(model).keys().find(key);
  return config && model.findSource(config);
}

/** Other files or clusters may hold an AuthConfig for the name, so the request is not called denied. */
function noConfig({ offline }: Model, readName: (facts: Facts) => unknown): Case {
  const describe = (name: unknown) =>
    typeof name === "string"
      ? `none ${offline ? "in these files" : "in the cluster"} lists ${name}; without one, Authorino answers 404`
      : "not known: Authorino picks it by the Host header";
  return {
    when: true,
    steps: (facts) => [{ stage: "auth config", text: describe(readName(facts)) }],
    next: allow("Authorino decides", { credentials: "required", checks: [{ id: "no AuthConfig" }] }),
  };
}

function configHop(model: Model, config: KubeObject, lookupKey?: string): Hop {
  return firstMatch(() => {
    const { when, rules } = readAuthRules(config, lookupKey);
    // The route's patch has named a policy that is in force alone.
    const sources = readSources(config);
    const merged =
      sources.length > 1
        ? sources.map(({ namespace, name, parts }) => ({ object: model.find(AuthPolicy, namespace, name), parts }))
        : [];
    const contributors = merged.map(({ object }): TraceStep => ({ stage: "policy", object, text: "" }));
    const findHolder = ({ section, name }: AuthRule) =>
      merged.find(({ parts }) => parts?.includes(`${section}.${name}`))?.object;
    const configStep = (text: string): TraceStep => ({ stage: "auth config", object: config, text });
    return [
      {
        when,
        steps: (facts) => [
          ...contributors,
          configStep(""),
          ...rules.flatMap((rule) => traceRule(rule, facts).map((step) => ({ ...step, object: findHolder(rule) }))),
        ],
        next: [rulesHop(rules)],
        explainUnknown: (_, reason) => [`Authorino checks it only if ${reason}`],
      },
      {
        when: true,
        steps: (facts) =>
          evaluate(when, facts) === false ? [configStep("its conditions do not hold, so no rule runs")] : [],
        next: allow("Authorino is asked, but lets it through unchecked"),
      },
    ];
  });
}

/**
 * A condition on the caller's identity is Authorino's to decide, which is what `external` means. So a request is denied
 * only where it certainly fails, and needs no credentials wherever an `anonymous` rule may apply.
 */
function rulesHop(rules: readonly AuthRule[]): Hop {
  const authentication = rules.filter(({ section }) => section === "authentication");
  const appliesAny = (some: readonly AuthRule[]) => any(some.map(({ when }) => when));
  const fails = ({ when, requires }: AuthRule) => all([when, not(requires)]);
  const checks: Check[] = [
    { id: "an AuthConfig" },
    ...rules.map(({ effect, when }) => ({ id: effect, when })),
    { id: "a failed pattern", when: any(rules.map(fails)) },
  ];
  // With no authentication rule at all, Authorino takes every caller as anonymous.
  const isAnonymous =
    authentication.length === 0 || appliesAny(authentication.filter(({ method }) => method === "anonymous"));
  return firstMatch([
    {
      when: authentication.length > 0 && certainly(not(appliesAny(authentication))),
      next: deny("no authentication rule applies, so Authorino answers 401"),
    },
    ...rules.map((rule) => ({
      when: certainly(fails(rule)),
      next: deny(`Authorino's rule ${rule.name} refuses it, whoever sends it`),
    })),
    { when: possibly(isAnonymous), next: allow("Authorino decides, and asks for no credentials", { checks }) },
    { when: true, next: allow("Authorino decides", { credentials: "required", checks }) },
  ]);
}

function traceRule({ section, name, method, when }: AuthRule, facts: Facts): TraceStep[] {
  const applies = evaluate(when, facts);
  if (applies === false) return [];
  return [{ stage: section, text: `${name} (${method})${isUnknown(applies) ? `, if ${applies.unknown}` : ""}` }];
}
