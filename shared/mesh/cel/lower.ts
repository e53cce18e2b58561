/**
 * Rewrites a user's expression into the CEL that Envoy has. One expression that Envoy refuses makes it refuse the routes
 * of every tenant, so nothing is copied: each node is checked, and built anew from the few forms that are known to load.
 *
 *     request.headers['X-Plan'] in ['free', 'trial']    request.headers["x-plan"] in ["free", "trial"]
 *     'a' in request.query.split('&')                   request.query == "a" || request.query.startsWith("a&") || …
 *     request.path.lowerAscii() == '/a'                 unsupported
 */
import {
  AUTH,
  cutPiece,
  FAILURE,
  GRPC_GUARDS,
  readAttribute,
  readEntry,
  readHeader,
  type Value,
  type ValueType,
} from "./attributes.ts";
import {
  type Call,
  call,
  conjunction,
  disjunction,
  type Expression,
  isCall,
  type Literal,
  list,
  literal,
  method,
  name,
  negation,
  readFieldPath,
  readText,
} from "./expression.ts";
import { findRegexProblem } from "./regex-weight.ts";

export class Unsupported extends Error {}

export interface Dialect {
  /** Whether the expression runs after Authorino, and so can read `auth`. */
  readsAuth: boolean;
  /** What becomes of a test of a value that the request lacks, such as a header. With `false`, `!=` is true. */
  missingValue: "fails" | "false";
}

const ORDERINGS = ["_<_", "_<=_", "_>_", "_>=_"];
const TEXT_TESTS = ["startsWith", "endsWith", "contains"];
const HEADER_NAME = /^:?[\w!#$%&'*+.^`|~-]+$/;
const MAX_PIECE = 7;

const RFC_3339 = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,3})?(?:Z|[+-]\d\d:\d\d)$/;
const TIME_ZONE = /^[A-Za-z_]+(?:\/[A-Za-z_-]+){0,2}$/;

function unsupported(reason: string): never {
  throw new Unsupported(reason);
}

const isHeaders = (node: Expression) => readFieldPath(node)?.join(".") === "request.headers";
const isName = (node: Expression | undefined, text: string) => node?.type === "name" && node.name === text;
const present = (type: ValueType, expression: Expression): Value => ({ type, expression, guards: [] });
const bool = (expression: Expression) => present("bool", expression);

/** Its methods throw `Unsupported`. */
export class Lowering {
  readonly #dialect: Dialect;

  constructor(dialect: Dialect) {
    this.#dialect = dialect;
  }

  condition(node: Expression): Expression {
    const value = this.#typed(node, "bool");
    // An operand of any other type must fail wherever it stands, and `true && x` would be simplified to `x`.
    const expression = value.type === "bool" ? value.expression : call("!_", call("!_", value.expression));
    return this.#test([value], expression).expression;
  }

  value(node: Expression): Value {
    switch (node.type) {
      case "literal":
        return lowerLiteral(node);
      case "list":
        return unsupported("a list can only follow `in`");
      case "call":
        return this.#call(node);
      default: {
        const path = readFieldPath(node)?.join(".") ?? "";
        if (path === "auth")
          return this.#dialect.readsAuth ? AUTH : unsupported("auth is not known before the rules have run");
        if (node.type === "select" && (isHeaders(node.operand) || !path || path.startsWith("auth."))) {
          return this.#entry(node.operand, literal(node.field));
        }
        return readAttribute(path) ?? unsupported(`${path} is not an attribute that the gateway can read`);
      }
    }
  }

  #typed(node: Expression | undefined, ...types: ValueType[]): Value {
    const value = this.value(node ?? unsupported("a call lacks an argument"));
    const fits = value.type === "dynamic" || types.includes(value.type);
    return fits ? value : unsupported(`a value of type ${value.type} stands where ${types.join(" or ")} is needed`);
  }

  #test(operands: readonly Value[], expression: Expression): Value {
    const guards = this.#dialect.missingValue === "false" ? operands.flatMap((operand) => operand.guards) : [];
    return bool(conjunction([...guards, expression]));
  }

  #entry(container: Expression, key: Expression): Value {
    const text = readText(key);
    const position = key.type === "literal" && typeof key.value === "bigint" && key.value >= 0n ? key.value : undefined;
    if (isHeaders(container)) {
      return text !== undefined && HEADER_NAME.test(text)
        ? readHeader(text)
        : unsupported("a header needs a literal name");
    }
    if (isCall(container, "split")) {
      const { subject, separator } = this.#split(container);
      if (!/^[ -~]$/.test(separator) || position === undefined || position > MAX_PIECE) {
        return unsupported(`split(…)[N] needs one ASCII character, and a literal N of at most ${MAX_PIECE}`);
      }
      return { ...subject, type: "string", expression: cutPiece(subject.expression, separator, Number(position)) };
    }

    const parent = this.value(container);
    if (parent.type !== "dynamic") return unsupported(`a value of type ${parent.type} has no fields or items`);
    if (text !== undefined) return readEntry(parent, lowerText(text), "dynamic");
    if (position === undefined) return unsupported("an index must be a literal");
    const index = lowerLiteral(literal(position)).expression;
    const guards = [...parent.guards, call("_>_", call("size", parent.expression), index)];
    return { type: "dynamic", expression: call("_[_]", parent.expression, index), guards };
  }

  #split({ target, args }: Call): { subject: Value; separator: string } {
    const separator = args.length === 1 ? readText(args[0]) : undefined;
    if (!separator) return unsupported("split needs one literal separator");
    return { subject: this.#typed(target, "string"), separator: lowerText(separator) };
  }

  #call(node: Call): Value {
    const { function: callee, target, args } = node;
    const [first, second, third] = args;
    if (target) return this.#method(target, node);
    if (callee === "_&&_") return bool(conjunction(flatten(node).map((part) => this.condition(part))));
    if (callee === "_||_") return bool(disjunction(flatten(node).map((part) => this.condition(part))));
    if (callee === "_?_:_" && first && second && third) return this.#choice(first, second, third);
    if (first && second && !third) {
      if (callee === "_[_]") return this.#entry(first, second);
      if (callee === "@in") return this.#membership(first, second);
      if (callee === "_!=_") return bool(negation(this.#comparison("_==_", first, second).expression));
      if (callee === "_==_" || ORDERINGS.includes(callee)) return this.#comparison(callee, first, second);
    }
    if (first && !second) {
      if (callee === "!_") return bool(negation(this.condition(first)));
      if (callee === "has") return this.#has(first);
      if (callee === "size") return convert("size", "int", this.#typed(first, "string"));
      if (callee === "int") return convert("int", "int", this.#typed(first, "string", "int", "double"));
      if (callee === "timestamp") return present("timestamp", call(callee, literal(readTime(first))));
    }
    return unsupported(`${callee.replace(/^_?(\W+)_$/, "the operator $1")} is not supported`);
  }

  #method(target: Expression, { function: callee, args }: Call): Value {
    const [first, second] = args;
    if (callee === "size" && !first) return convert("size", "int", this.#typed(target, "string"));
    if (callee === "getHours" && !second) {
      const time = this.value(target);
      const zone = first && readText(first);
      if (time.type !== "timestamp" || (first && !TIME_ZONE.test(zone ?? ""))) {
        return unsupported("getHours needs a timestamp, and at most the literal name of a time zone");
      }
      return { ...time, type: "int", expression: method(time.expression, callee, ...(zone ? [literal(zone)] : [])) };
    }
    if (callee === "exists" && first?.type === "name" && second && args.length === 2) {
      return this.#exists(target, first.name, second);
    }
    if (first && !second) {
      if (callee === "orValue") return this.#orValue(target, first);
      if (TEXT_TESTS.includes(callee)) {
        const [subject, part] = [this.#typed(target, "string"), this.#typed(first, "string")];
        return this.#test([subject, part], method(subject.expression, callee, part.expression));
      }
      if (callee === "matches") {
        const regex = readText(first) ?? unsupported("matches needs a literal regex");
        const problem = findRegexProblem(regex);
        if (problem) return unsupported(problem);
        return this.#matches(this.#typed(target, "string"), regex);
      }
    }
    return unsupported(`${callee}(…) is not supported in this form`);
  }

  /**
   * Given anything but a string, Envoy's `matches` ends the whole evaluation, where other functions give an error that
   * `&&` and `||` can outweigh. So it is reached only with a string.
   */
  #matches(subject: Value, regex: string): Value {
    const { type, expression, guards } = subject;
    const test = method(expression, "matches", literal(regex));
    const isAttribute = type === "string" && (expression.type !== "call" || expression.function === "_[_]");
    if (isAttribute && (guards.length === 0 || this.#dialect.missingValue === "false"))
      return this.#test([subject], test);
    const isString = isAttribute ? conjunction(guards) : call("_==_", call("type", expression), name("string"));
    return this.#test([subject], call("_?_:_", isString, test, FAILURE));
  }

  #comparison(operator: string, leftNode: Expression, rightNode: Expression): Value {
    const [left, right] = [this.value(leftNode), this.value(rightNode)];
    requireComparable(left, right);
    return this.#test([left, right], call(operator, left.expression, right.expression));
  }

  #choice(conditionNode: Expression, thenNode: Expression, elseNode: Expression): Value {
    const condition = this.condition(conditionNode);
    const [one, other] = [this.value(thenNode), this.value(elseNode)];
    requireComparable(one, other);
    const isGuarded = one.guards.length + other.guards.length > 0;
    return {
      type: one.type === other.type ? one.type : "dynamic",
      expression: call("_?_:_", condition, one.expression, other.expression),
      guards: isGuarded ? [call("_?_:_", condition, conjunction(one.guards), conjunction(other.guards))] : [],
    };
  }

  #has(node: Expression): Value {
    if (readFieldPath(node)?.join(".") === "request.grpc") return bool(conjunction(GRPC_GUARDS));
    if (node.type !== "select" && !isCall(node, "_[_]")) return unsupported("has needs a field");
    return bool(conjunction(this.value(node).guards));
  }

  #orValue(optional: Expression, fallbackNode: Expression): Value {
    if (!isCall(optional, "_[?_]")) return unsupported("orValue must follow [?KEY] or .?FIELD");
    const [value, fallback] = [this.value(withoutOptionals(optional)), this.value(fallbackNode)];
    requireComparable(value, fallback);
    if (fallback.guards.length > 0) return unsupported("orValue needs a value that every request has");
    const expression = call("_?_:_", conjunction(value.guards), value.expression, fallback.expression);
    return present(value.type === fallback.type ? value.type : "dynamic", expression);
  }

  #membership(itemNode: Expression, container: Expression): Value {
    if (isHeaders(container)) return bool(conjunction(this.#entry(container, itemNode).guards));
    if (isCall(container, "split")) return this.#hasPiece(container, itemNode);
    const item = this.value(itemNode);
    if (container.type !== "list") {
      const collection = this.value(container);
      if (collection.type !== "dynamic") return unsupported("`in` needs a list of literals, or a value of auth");
      return this.#test([item, collection], call("@in", item.expression, collection.expression));
    }
    const members = container.items.map((member) =>
      member.type === "literal" ? lowerLiteral(member) : unsupported("a list can only hold literals"),
    );
    for (const member of members) requireComparable(item, member);
    return this.#test([item], call("@in", item.expression, list(members.map(({ expression }) => expression))));
  }

  #hasPiece(split: Call, pieceNode: Expression): Value {
    const { subject, separator } = this.#split(split);
    const piece = lowerText(readText(pieceNode) ?? unsupported("only a literal can be looked for in split(…)"));
    // A separator that can overlap itself may be found in other places by `contains` than by `split`.
    if (new Set(separator).size < separator.length) return unsupported("a separator must not repeat a character");
    if (piece.includes(separator)) return unsupported("the text that is looked for holds the separator");
    const text = subject.expression;
    const places = [
      call("_==_", text, literal(piece)),
      method(text, "startsWith", literal(piece + separator)),
      method(text, "endsWith", literal(separator + piece)),
      method(text, "contains", literal(separator + piece + separator)),
    ];
    return this.#test([subject], disjunction(places));
  }

  /** Envoy has no macros, so only the forms that need no loop are supported. */
  #exists(collection: Expression, variable: string, test: Expression): Value {
    const wanted = findComparedLiteral(test, (side) => isName(side, variable));
    if (wanted && !isHeaders(collection)) return this.#membership(wanted, collection);

    const [nameTest, valueTest, ...more] = isCall(test, "_&&_") ? flatten(test) : [test];
    const header = findComparedLiteral(
      nameTest,
      (side) => isName(side, variable) || (isCall(side, "lowerAscii") && isName(side.target, variable)),
    );
    const value = findComparedLiteral(
      valueTest,
      (side) => isCall(side, "_[_]") && side.args.slice(0, 1).every(isHeaders) && isName(side.args[1], variable),
    );
    const headerName = readText(header);
    const isKnownForm = isHeaders(collection) && more.length === 0 && (value || !valueTest);
    if (!header || !isKnownForm || headerName !== headerName?.toLowerCase()) {
      return unsupported("exists is supported only to compare each item, or a lower-case header, with a literal");
    }
    const entry = this.#entry(collection, header);
    const isEqual = value ? [call("_==_", entry.expression, this.#typed(value, "string").expression)] : [];
    return bool(conjunction([...entry.guards, ...isEqual]));
  }
}

function lowerLiteral({ value }: Literal): Value {
  if (typeof value === "string") return present("string", literal(lowerText(value)));
  if (typeof value === "boolean") return bool(literal(value));
  const isInRange = Math.abs(Number(value)) <= Number.MAX_SAFE_INTEGER;
  if (!isInRange) return unsupported("a number is too large");
  return present(typeof value === "bigint" ? "int" : "double", literal(value));
}

function lowerText(text: string): string {
  return /\p{Surrogate}/u.test(text) ? unsupported("a string is not valid Unicode") : text;
}

function convert(callee: string, type: ValueType, { expression, guards }: Value): Value {
  return { type, expression: call(callee, expression), guards };
}

function readTime(node: Expression): string {
  const text = readText(node) ?? "";
  return RFC_3339.test(text) && Date.parse(text) ? text : unsupported("timestamp needs a literal time in RFC 3339");
}

/** CEL would call values of two types unequal, which is never what the author meant. */
function requireComparable({ type: left }: Value, { type: right }: Value): void {
  const isNumber = (type: ValueType) => type === "int" || type === "double";
  if (left === right || left === "dynamic" || right === "dynamic" || (isNumber(left) && isNumber(right))) return;
  unsupported(`a value of type ${left} is compared with one of type ${right}`);
}

/** The operands of a chain such as `a && b && c`. */
function flatten(chain: Call): Expression[] {
  return chain.args.flatMap((operand) => (isCall(operand, chain.function) ? flatten(operand) : operand));
}

function withoutOptionals(node: Expression): Expression {
  const [container, key] = isCall(node, "_[?_]") ? node.args : [];
  return container && key ? call("_[_]", withoutOptionals(container), key) : node;
}

/** The literal in `X == LITERAL` or `LITERAL == X`, where `isSubject` accepts X. */
function findComparedLiteral(test: Expression | undefined, isSubject: (side: Expression) => boolean) {
  const sides = isCall(test, "_==_") ? test.args : [];
  return sides.some(isSubject) ? sides.find((side) => side.type === "literal") : undefined;
}
