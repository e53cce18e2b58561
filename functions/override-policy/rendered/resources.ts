/** The `resources` and `resourcesOversell` templates as CUE. */

import type { Amount } from "../rules/amounts.ts";
import type { Path } from "../values/path.ts";
import { SUFFIXES } from "../values/quantity.ts";
import type { Rational } from "../values/rational.ts";
import {
  add,
  createParents,
  list,
  literal,
  number,
  optional,
  POD_SPECS,
  patches,
  program,
  remove,
  select,
} from "./syntax.ts";

const CONTAINER = { value: "container", pointer: 'pod.at + "/containers/0"' };
const IN_CONTAINER = `for pod in _pods for container in ${optional("pod.spec.containers[0]")}`;

export const UNITS = [...SUFFIXES].map(([suffix, unit]) => `"${suffix}": ${number(unit)}`).join(", ");
const AMOUNT = `_units: {${UNITS}}

_amount: {
	of:    _
	parts: regexp.FindSubmatch("^(.*[0-9.])([A-Za-z]*)$", "\\(of)")
	is:    strconv.ParseFloat(parts[1], 64) * _units[parts[2]]
}`;

const parsedAmount = (quantity: string) => `(_amount & {of: ${quantity}}).is`;

/** A clause that holds unless the container has this amount there already. */
function unlessAt(path: Path, amount: string): string {
  const present = optional(select(CONTAINER.value, path));
  return `if len([for present in ${present} if ${parsedAmount("present")} == ${amount} {present}]) == 0`;
}

export function renderSetAmounts(amounts: readonly Amount[]): string {
  const writes = amounts.map(({ side, resource, quantity }) => ({ path: ["resources", side, resource], quantity }));
  const operations = [
    ...createParents(
      CONTAINER,
      writes.map(({ path }) => path),
    ),
    ...writes.map(
      ({ path, quantity }) =>
        `${unlessAt(path, parsedAmount(literal(quantity)))} ${add(CONTAINER, path, literal(quantity))}`,
    ),
  ];
  return program(["regexp", "strconv"], POD_SPECS, AMOUNT, patches(IN_CONTAINER, operations));
}

export function renderDropAmounts(names: readonly Omit<Amount, "quantity">[]): string {
  const operations = names.map(({ side, resource }) => remove(CONTAINER, ["resources", side, resource]));
  return program([], POD_SPECS, patches(IN_CONTAINER, operations));
}

export interface Share {
  resource: string;
  factor: Rational;
}

export function renderOversell(shares: readonly Share[]): string {
  const creations = createParents(CONTAINER, [["resources", "requests", "*"]]);
  return program(
    ["math", "regexp", "strconv"],
    POD_SPECS,
    AMOUNT,
    `_requests: [${IN_CONTAINER} for patch in ${list(shares.map(request))} {patch}]`,
    patches(IN_CONTAINER, [
      ...creations.map((creation) => `if len(_requests) > 0 ${creation}`),
      "for request in _requests {request}",
    ]),
  );
}

function request({ resource, factor }: Share): string {
  const path = ["resources", "requests", resource];
  const limit = optional(select(CONTAINER.value, ["resources", "limits", resource]));
  const share = `${parsedAmount("limit")} * ${number(factor)}`;
  const clauses =
    resource === "cpu"
      ? [unlessAt(path, "0"), `for millis in [math.Round(${share} * 1000)]`, unlessAt(path, "millis / 1000")]
      : [`for count in [math.Round(${share})]`, unlessAt(path, "count")];
  const value =
    resource === "cpu" ? '[if mod(millis, 1000) == 0 {"\\(div(millis, 1000))"}, "\\(millis)m"][0]' : '"\\(count)"';
  return `for limit in ${limit}\n${clauses.join("\n")} ${add(CONTAINER, path, value)}`;
}
