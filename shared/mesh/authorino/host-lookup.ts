/**
 * How Authorino picks one AuthConfig for a request's `Host`, or for the key that a gateway sends in its place:
 * https://docs.kuadrant.io/latest/authorino/docs/architecture/#host-lookup
 *
 * It tries the exact name, and then the wildcards, the nearest first. If none fits, it does the same without the port.
 * Case counts, and unlike Gateway API's, its `*.a.com` also answers for `a.com`.
 */

import { compareText } from "../../cluster/object.ts";
import { escapeRegex } from "../../runtime/regex.ts";
import { evaluate } from "../predicate/evaluate.ts";
import type { Facts } from "../predicate/fields.ts";
import { any, match, type Predicate } from "../predicate/predicate.ts";
import { indexPredicates } from "../predicate/prefixes.ts";

export interface HostCandidate<Entry> {
  entry: Entry;
  /** The hosts for which Authorino takes this entry, unless it has taken an earlier one. */
  when: Predicate;
}

export interface HostIndex<Entry> {
  find(host: string): Entry | undefined;
  /** The entries that may be taken for these requests, in the order in which Authorino tries them. */
  candidatesFor(requests: Predicate): readonly HostCandidate<Entry>[];
}

function listHostCandidates<Entry>(entryByHost: ReadonlyMap<string, Entry>): HostCandidate<Entry>[] {
  const depth = (host: string) => (host.startsWith("*") ? host.split(".").length : Number.MAX_SAFE_INTEGER);
  const nearestFirst = [...entryByHost].sort(([a], [b]) => depth(b) - depth(a) || compareText(a, b));
  const withoutPorts = nearestFirst.filter(([host]) => !host.includes(":"));
  return [
    ...nearestFirst.map(([host, entry]) => ({ entry, when: answersFor(host, ".*", "$") })),
    ...withoutPorts.map(([host, entry]) => ({ entry, when: answersFor(host, "[^:]*", ":") })),
  ];
}

function answersFor(host: string, wildcardRegex: string, endRegex: string): Predicate {
  if (host === "*") return true;
  const name = host.replace(/^\*\./, "");
  const regex = `${escapeRegex(name)}${endRegex}`;
  const itself = match("host", { regex: `^${regex}`, name, literal: { at: "whole", text: name } });
  if (name === host) return itself;
  const below = {
    regex: `^${wildcardRegex}\\.${regex}`,
    name: host,
    literal: { at: "end", text: `.${name}` },
  } as const;
  return any([match("host", below), itself]);
}

export function indexHosts<Entry>(entryByHost: ReadonlyMap<string, Entry>): HostIndex<Entry> {
  const candidates = indexPredicates(listHostCandidates(entryByHost), ({ when }) => when);
  return {
    candidatesFor: candidates.overlapping,
    find(host) {
      const facts: Facts = (field) => (field === "host" ? host : null);
      return candidates.forRequest(facts).find(({ when }) => evaluate(when, facts) === true)?.entry;
    },
  };
}

export function withoutPort(host: string): string {
  return host.replace(/:.*/, "");
}
