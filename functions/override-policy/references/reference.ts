/** A value that a rule takes from a document: the object, its earlier self, another object or a service's answer. */
import type { Checks } from "../policy/checks.ts";
import type { Reference } from "../policy/schema.ts";
import type { Subject } from "../policy/selector.ts";
import type { PolicyScope, RuleContext } from "../rules/context.ts";
import { type Path, parseDotted, parsePointer, valueAt } from "../values/path.ts";
import { compileHttpSource } from "./http.ts";
import { compileObjectSource, ownerSource } from "./objects.ts";
import { UnfilledError } from "./placeholders.ts";

const SOURCES = ["current", "old", "owner", "k8s", "http"] as const;
const RESPONSE_PARTS = ["body", "header", "trailer"];

export interface Lookup {
  from: (typeof SOURCES)[number];
  path: Path;
  /** `undefined` when the value is absent. Rejects with a `MissingError` when a named object is. */
  read(object: Subject, context: RuleContext): Promise<unknown>;
}

export function compileReference(reference: Reference, scope: PolicyScope, checks: Checks): Lookup | undefined {
  const from = checks.at("from").oneOf(reference.from, SOURCES);
  const path = compilePath(reference.path, checks.at("path"));
  const load = from && compileSource(from, reference, scope, checks);
  if (!from || !path || !load) return undefined;
  if (from === "http" && !RESPONSE_PARTS.includes(path[0] ?? "")) {
    checks.at("path").warn("never matches: a path into an answer starts with body, header or trailer");
  }
  return {
    from,
    path,
    async read(object, context) {
      try {
        return valueAt(await load(object, context), path);
      } catch (error) {
        if (error instanceof UnfilledError) return undefined;
        throw error;
      }
    },
  };
}

function compilePath(text: string | undefined, checks: Checks): Path | undefined {
  if (!text) return checks.refuse("required");
  return checks.accept(text.startsWith("/") ? parsePointer(text) : parseDotted(text));
}

function compileSource(
  from: Lookup["from"],
  { k8s, http }: Reference,
  scope: PolicyScope,
  checks: Checks,
): ((object: Subject, context: RuleContext) => unknown) | undefined {
  switch (from) {
    case "current":
      return (object) => object;
    case "old":
      return (_, { oldObject }) => oldObject;
    case "owner":
      return ownerSource(scope);
    case "k8s":
      return k8s ? compileObjectSource(k8s, scope, checks.at("k8s")) : checks.at("k8s").refuse("required");
    case "http":
      return http ? compileHttpSource(http, scope, checks.at("http")) : checks.at("http").refuse("required");
  }
}
