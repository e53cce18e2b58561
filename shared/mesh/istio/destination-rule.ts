/**
 * Which DestinationRule a caller's proxy follows for a Service, and what it says about TLS and subsets:
 * https://istio.io/latest/docs/ops/best-practices/traffic-management/#cross-namespace-configuration
 */
import * as z from "zod";
import { byAge, type KubeObject } from "../../cluster/object.ts";
import { groupBy } from "../../runtime/collections.ts";
import { callerHasLabels, callerIsIn } from "../predicate/callers.ts";
import { all, any, type Predicate } from "../predicate/predicate.ts";
import { wildcardsOver } from "../routing/hostnames.ts";
import { formatServiceHost, readExportTo, resolveHost } from "./hosts.ts";
import type { Mesh } from "./mesh.ts";
import type { Labels } from "./workload.ts";

const labels = z.record(z.string(), z.string()).nullish();
// A `tls` that names no mode has the first of the enum.
const tls = z.object({ mode: z.enum(["DISABLE", "SIMPLE", "MUTUAL", "ISTIO_MUTUAL"]).default("DISABLE") }).nullish();
const portSetting = z.object({ port: z.object({ number: z.int() }).nullish(), tls });
const trafficPolicy = z.object({ tls, portLevelSettings: z.array(portSetting).nullish() }).nullish();
export const destinationRuleSpec = z.object({
  host: z.string(),
  trafficPolicy,
  subsets: z.array(z.object({ name: z.string(), labels, trafficPolicy })).nullish(),
  exportTo: z.array(z.string()).nullish(),
  workloadSelector: z.object({ matchLabels: labels }).nullish(),
});

type Rule = z.output<typeof destinationRuleSpec> & { object: KubeObject };

export type TlsMode = NonNullable<z.output<typeof tls>>["mode"];

export interface ServiceTarget {
  namespace: string;
  name: string;
  port?: number;
  subset?: string;
}

/** What some callers' proxies do. The first choice whose condition holds is the caller's. */
export interface RuleChoice {
  when: Predicate;
  object: KubeObject;
  /** Without this, the proxy picks mutual TLS by itself. */
  tls?: TlsMode;
  /** The subset has another TLS mode than its Service. */
  isSubsetTls?: boolean;
  /** The labels of the subset's pods. This is absent if the rule lacks the subset. */
  labels?: Labels;
}

export function indexDestinationRules(
  objects: readonly KubeObject[],
  mesh: Mesh,
): (target: ServiceTarget) => RuleChoice[] {
  const rules = objects.toSorted(byAge).flatMap((object): Rule[] => {
    const spec = destinationRuleSpec.safeParse(object.spec).data;
    return spec ? [{ ...spec, object, host: resolveHost(spec.host, object) }] : [];
  });
  if (rules.length === 0) return () => [];
  const byHost = groupBy(rules, ({ host }) => host);
  const isIn = (namespace: string) => callerIsIn(namespace, mesh.trustDomain);

  return (target) => {
    const host = formatServiceHost(target);
    const mostSpecificFirst = [host, ...wildcardsOver(host)].flatMap((name) => byHost.get(name) ?? []);
    const byNamespace = groupBy(mostSpecificFirst, ({ object }) => object.metadata.namespace ?? "");
    const choose = (candidates: readonly Rule[], callers: (rule: Rule) => Predicate) => {
      const forHost = candidates.filter((rule) => rule.host === candidates[0]?.host);
      const bySelector = groupBy(forHost, ({ workloadSelector }) =>
        JSON.stringify(workloadSelector?.matchLabels ?? {}),
      );
      // A rule for some workloads goes before the rule for all.
      const groups = [...bySelector].sort(([a], [b]) => Number(a === "{}") - Number(b === "{}"));
      return groups.flatMap(([, merged]): RuleChoice[] => {
        const [oldest] = merged;
        if (!oldest) return [];
        const selected = callerHasLabels({ matchLabels: oldest.workloadSelector?.matchLabels ?? {} });
        return [{ when: all([callers(oldest), selected]), ...readRules(oldest, merged, target) }];
      });
    };
    const isShared = (rule: Rule) =>
      !rule.workloadSelector &&
      !readExportTo(rule.exportTo, rule.object)?.every((name) => name === rule.object.metadata.namespace);

    const own = [...byNamespace].flatMap(([namespace, local]) =>
      // A proxy in the root namespace would otherwise see only the rules for the whole mesh.
      choose(namespace === mesh.rootNamespace ? local.filter((rule) => !isShared(rule)) : local, () => isIn(namespace)),
    );
    const exported = [target.namespace, mesh.rootNamespace].flatMap((namespace) =>
      choose((byNamespace.get(namespace) ?? []).filter(isShared), (rule) => {
        const namespaces = readExportTo(rule.exportTo, rule.object);
        return !namespaces || any(namespaces.map(isIn));
      }),
    );
    const [first] = exported;
    const isSameForAll = first?.when === true && own.every(({ object }) => object === first.object);
    return isSameForAll ? [first] : [...own, ...exported];
  };
}

/** Istio merges the rules for one host: the oldest traffic policy wins, and so does the oldest subset of a name. */
function readRules(oldest: Rule, merged: readonly Rule[], { port, subset }: ServiceTarget): Omit<RuleChoice, "when"> {
  const findForPort = (policy: z.output<typeof trafficPolicy>) =>
    policy?.portLevelSettings?.find((each) => each.port?.number === port);
  const { object, trafficPolicy: general } = merged.find((rule) => rule.trafficPolicy) ?? oldest;
  const usual = (findForPort(general) ?? general)?.tls?.mode;
  if (subset === undefined) return { object, tls: usual, labels: {} };

  const found = merged.flatMap(({ subsets }) => subsets ?? []).find(({ name }) => name === subset);
  const onPort = findForPort(found?.trafficPolicy);
  const tls = onPort ? onPort.tls?.mode : (found?.trafficPolicy?.tls?.mode ?? usual);
  return { object, tls, isSubsetTls: tls !== usual, labels: found && (found.labels ?? {}) };
}
