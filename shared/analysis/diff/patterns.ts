/** The forms of value that policies and routes use, as patterns. */

import { isWildcard } from "../../mesh/routing/hostnames.ts";
import { escapeRegex } from "../../runtime/regex.ts";
import type { Field, Pattern } from "./formula.ts";

export function exactly(value: string, name: string): Pattern {
  return { regex: `^${escapeRegex(value)}$`, name, sample: value, exact: true, literal: { is: "whole", text: value } };
}

/** In a URL, a path by itself stands for what is below it too. */
export function exactPath(path: string): Pattern {
  return exactly(path, `${path} (exactly)`);
}

/** Istio's: exact, `prefix*` or `*suffix`. `lead` completes a suffix to a value. */
export function starred(value: string, name: string, lead = "x"): Pattern {
  if (value === "*") return { regex: "" };
  if (value.startsWith("*")) {
    const suffix = value.slice(1);
    return { regex: `${escapeRegex(suffix)}$`, name, sample: lead + suffix, literal: { is: "end", text: suffix } };
  }
  if (!value.endsWith("*")) return exactly(value, name);
  const prefix = value.slice(0, -1);
  const sample = /[/:.]$/.test(prefix) ? `${prefix}1` : prefix;
  return { regex: `^${escapeRegex(prefix)}`, name, sample, literal: { is: "start", text: prefix } };
}

/** In any case and on any port. `labels` is what a wildcard spans, and `end` what may follow the name. */
export function hostname(name: string, labels = ".+", end = ""): Pattern {
  const text = name.replace(/^\*/, "");
  const regex = `(?i)^${isWildcard(name) ? labels : ""}${escapeRegex(text)}${end}(?::|$)`;
  return { regex, name, sample: name.replace("*", "any"), literal: { is: isWildcard(name) ? "end" : "whole", text } };
}

/** As OpenShift's router reads a name: a wildcard is one label, and a final dot is ignored. */
export function routerHostname(name: string): Pattern {
  return hostname(name, "[^.]*", "\\.?");
}

export function inAnyCase(pattern: Pattern): Pattern {
  return pattern.regex === "" ? pattern : { ...pattern, regex: `(?i)${pattern.regex}`, exact: false };
}

export function wholly(regex: string): Pattern {
  return { regex: `^(?:${regex})$`, name: `~${regex}` };
}

/** The field that a header's name stands for. */
export function fieldOfHeader(name: string): Field {
  const lower = name.toLowerCase();
  if (lower === "host" || lower === ":authority") return "host";
  return lower === ":method" ? "method" : `header ${lower}`;
}
