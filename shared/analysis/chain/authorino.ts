/** What Authorino does with a request: the AuthConfig that it picks, and the rules that then run. */
import { lookUpHost } from "../../mesh/authorino/host-lookup.ts";
import { isUnknown, type Truth } from "../../mesh/predicate/truth.ts";
import type { AuthRule, Config } from "../auth-configs.ts";
import type { Model } from "../model.ts";
import { holds } from "./conditions.ts";
import type { Link, Passage } from "./passage.ts";
import type { Http } from "./request.ts";

/** Among a passage's checks: the caller need not say who they are. */
export const ANONYMOUS = "anonymous";

interface Running {
  rule: AuthRule;
  applies: Truth;
}

export function askAuthorino(model: Model, http: Http): Passage {
  const name = http.lookupKey ?? http.host;
  const config = name === undefined ? undefined : lookUpHost(model.authConfigs, name);
  if (!config) {
    const where = model.offline ? "in these files" : "in the cluster";
    const text =
      name === undefined
        ? "not known: Authorino picks it by the Host header"
        : `none ${where} lists ${name}; without one, Authorino answers 404`;
    const links = (): Link[] => [{ stage: "auth config", text }];
    return { verdict: "external", summary: "Authorino decides", checks: ["no AuthConfig"], viaAuthorino: true, links };
  }

  const inScope = holds(config.when, http);
  const running = config.rules
    .map((rule) => ({ rule, applies: holds(rule.when, http) }))
    .filter(({ applies }) => inScope !== false && applies !== false);
  const links = () => [configLink(config, inScope), ...running.map(ruleLink)];
  const end = (verdict: Passage["verdict"], summary: string, checks: string[] = []): Passage => ({
    verdict,
    summary,
    checks,
    viaAuthorino: true,
    links,
  });

  if (inScope === false) return end("allow", "Authorino is asked, but lets it through unchecked");
  const refusal = inScope === true && refusalOf(config, running, http);
  if (refusal) return end("deny", refusal);

  const ways = running.filter(({ rule }) => rule.section === "authentication");
  const anonymous = ways.some(({ rule }) => rule.method === "anonymous") || !config.rules.some(authenticates);
  const checks = [
    ...running.map(({ rule, applies }) => rule.effect + (applies === true ? "" : JSON.stringify(rule.when))),
    ...(anonymous ? [ANONYMOUS] : []),
  ];
  if (inScope === true)
    return end("external", `Authorino decides${anonymous ? ", and asks for no credentials" : ""}`, checks);
  const summary = `Authorino checks it only if ${inScope.unknown}`;
  return end("unknown", summary, [...checks, summary]);
}

const authenticates = ({ section }: AuthRule) => section === "authentication";

function refusalOf({ rules }: Config, running: readonly Running[], http: Http): string | undefined {
  if (rules.some(authenticates) && !running.some(({ rule }) => authenticates(rule))) {
    return "no authentication rule applies, so Authorino answers 401";
  }
  const failed = running.find(
    ({ rule, applies }) => applies === true && rule.requires && holds(rule.requires, http) === false,
  );
  return failed && `Authorino's rule ${failed.rule.name} refuses it, whoever sends it`;
}

function configLink({ object }: Config, inScope: Truth): Link {
  const text = inScope === false ? "its conditions do not hold, so no rule runs" : "";
  return { stage: "auth config", object, text, details: isUnknown(inScope) ? [`only if ${inScope.unknown}`] : [] };
}

function ruleLink({ rule: { section, name, method }, applies }: Running): Link {
  return { stage: section, text: `${name} (${method})${isUnknown(applies) ? `, if ${applies.unknown}` : ""}` };
}
