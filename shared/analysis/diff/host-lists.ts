/** The one regular expression in which an AuthConfig lists hosts, as a test for each. Those have stems, and it has none. */
import { type Formula, or, test } from "./formula.ts";
import { hostname } from "./patterns.ts";

const LIST = /^\(\?i\)\^\((.+)\)\(:\.\*\)\?\$$/;
const NAME = /^(?:\.\*\\\.)?[a-z0-9-]+(?:\\\.[a-z0-9-]+)*$/;

/** Nothing for an expression of another form. */
export function onListedHost(regex: string): Formula | undefined {
  const names = LIST.exec(regex)?.[1]?.split("|");
  if (!names?.every((name) => NAME.test(name))) return undefined;
  return or(names.map((name) => test("host", hostname(name.replace(".*", "*").replaceAll("\\", "")))));
}
