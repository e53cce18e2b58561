/** Expressions of the supported subset as a user would write them, and requests that tell them apart. */
import { BEFORE_AUTH, compileCounter, compilePredicate, FOR_LIMITS } from "../../shared/mesh/cel/compile.ts";
import { findRegexProblem } from "../../shared/mesh/cel/regex-weight.ts";
import { Random } from "../simulation/random.ts";

const TEXTS = [
  "",
  "a",
  "b",
  "gold",
  "7",
  "/a",
  "/a/b",
  "/health",
  "GET",
  "POST",
  "a,b",
  "k=v",
  "one.test",
  "é",
  'q"\\',
  "shop.Orders",
];
const HEADERS = ["x-plan", "X-Plan", "x-groups", "x-count", "x-absent", "host"];
const ATTRIBUTES = [
  ..."path url_path query host method scheme protocol referer useragent grpc.service grpc.method"
    .split(" ")
    .map((name) => `request.${name}`),
  ..."source.remote_address destination.address connection.requested_server_name connection.tls_version".split(" "),
];
const AUTH = "user groups id admin roles roles[0] roles[5] org['a-b'] missing user.name"
  .split(" ")
  .map((name) => `auth.identity.${name}`);

/** Each is sent from 127.0.0.1 to `PORT`. `auth` is what an authorizer has left in its metadata. */
export const PORT = 19400;
export const REQUESTS = [
  { method: "GET", path: "/a", headers: { host: "one.test" } },
  {
    method: "POST",
    path: "/a/b?k=v&b",
    headers: { host: "one.test:80", "x-plan": "gold", "x-groups": "a,b", "x-count": "7", referer: "/a" },
    auth: {
      identity: { user: "a", groups: "b,gold", id: 12345678, admin: true, roles: ["gold", "b"], org: { "a-b": "7" } },
    },
  },
  {
    method: "POST",
    path: "/shop.Orders/a",
    headers: {
      host: "two.test",
      "content-type": "application/grpc+proto",
      "x-plan": "",
      "x-count": "-1",
      "user-agent": "b",
    },
    auth: { identity: { user: "é", id: 7, admin: "true", roles: [7], org: { b: 1.5 } } },
  },
  {
    method: "PUT",
    path: "/health?",
    headers: { host: "one.test", "x-plan": "a", "x-groups": "gold", "x-count": "many" },
  },
];

export function toVariables({ method, path, headers, auth = undefined }) {
  const [url_path, query = ""] = path.split("?");
  const all = { ...headers, ":method": method, ":path": path };
  return {
    request: {
      path,
      url_path,
      query,
      host: headers.host,
      method,
      scheme: "http",
      protocol: "HTTP/1.1",
      size: 0n,
      headers: all,
    },
    source: { address: "127.0.0.1:50000" },
    destination: { address: `127.0.0.1:${PORT}`, port: BigInt(PORT) },
    connection: { mtls: false, requested_server_name: "" },
    metadata: { filter_metadata: auth ? { "envoy.filters.http.ext_authz": auth } : {} },
  };
}

/** Up to the largest weight that is let through, since that is where Envoy would refuse one. */
function regex(random: Random): string {
  const atom = (depth: number): string =>
    random.weighted(
      [6, () => random.pick(["a", "b", "/", "o", "7", "\\.", ","])],
      [3, () => random.pick([".", "\\d", "\\w", "\\s", "\\D", "\\W", "\\S", "[a-z]", "[^/]", "[^a-c,\\d]", "[\\w.-]"])],
      [depth > 0 ? 1.5 : 0, () => `(${random.pick(["", "?:"])}${sequence(depth - 1)}|${sequence(depth - 1)})`],
    );
  const repeat = () => random.pick(["", "", "", "*", "+", "?", "*?", "{2}", "{0,3}", "{2,}", "{1,9}"]);
  const sequence = (depth: number) =>
    Array.from({ length: 1 + random.below(4) }, () => atom(depth) + repeat()).join("");
  let kept = "a";
  for (let grown = random.pick(["", "^"]); !findRegexProblem(grown) && random.chance(0.85); grown += sequence(2))
    kept = grown;
  return kept + random.pick(["", "", "$"]);
}

function grammar(random: Random, readsAuth: boolean) {
  const quote = (text: string) => JSON.stringify(text);
  const constant = () => quote(random.pick(TEXTS));
  const header = () => `request.headers[${quote(random.pick(HEADERS))}]`;
  const text = (depth: number): string =>
    random.weighted(
      [5, () => random.pick(ATTRIBUTES)],
      [4, header],
      [readsAuth ? 4 : 0, () => random.pick(AUTH)],
      [1, () => `request.headers[?${quote(random.pick(HEADERS))}].orValue(${constant()})`],
      [readsAuth ? 0.5 : 0, () => `auth.?identity.?user.orValue(${constant()})`],
      [
        depth > 0 ? 1.5 : 0,
        () => `${text(depth - 1)}.split(${quote(random.pick([..."/,&=.]^\\ "]))})[${random.pick([0, 1, 1, 2, 7])}]`,
      ],
      [depth > 0 ? 1 : 0, () => `(${condition(depth - 1)} ? ${text(depth - 1)} : ${constant()})`],
    );
  const number = (depth: number): string =>
    random.pick([
      () => `size(${text(depth)})`,
      () => `${text(depth)}.size()`,
      () => `int(${text(depth)})`,
      () => "destination.port",
      () => "request.size",
    ])();
  const order = () => random.pick(["==", "!=", "<", "<=", ">", ">="]);
  const time = () => `timestamp(${quote(random.pick(["2001-02-03T04:05:06Z", "2030-01-01T23:30:00.5+02:00"]))})`;
  const test = (depth: number): string =>
    random.weighted(
      [5, () => `${text(depth)} ${random.pick(["==", "!="])} ${constant()}`],
      [1, () => `${constant()} ${order()} ${text(depth)}`],
      [1, () => `${text(depth)} == ${text(depth)}`],
      [3, () => `${text(depth)}.${random.pick(["startsWith", "endsWith", "contains"])}(${constant()})`],
      [4, () => `${text(depth)}.matches(${quote(regex(random))})`],
      [2, () => `${text(depth)} in [${constant()}, ${constant()}]`],
      [2, () => `${number(depth)} ${order()} ${random.pick(["0", "1", "7", "-1", "2.5", PORT])}`],
      [
        1,
        () =>
          random.pick([
            `has(${header()})`,
            "has(request.grpc)",
            "has(request.referer)",
            `"x-plan" in request.headers`,
            "connection.mtls",
          ]),
      ],
      [1, () => `${text(depth)}.split(",").exists(item, item == ${quote(random.pick(["a", "b", "gold", ""]))})`],
      [0.5, () => `request.headers.exists(h, h.lowerAscii() == "x-plan" && request.headers[h] == ${constant()})`],
      [0.5, () => random.pick([`${time()} ${order()} ${time()}`, `${time()}.getHours() ${order()} 4`])],
      [
        readsAuth ? 2 : 0,
        () =>
          random.pick([
            random.pick(AUTH),
            `has(${random.pick(AUTH)})`,
            `${constant()} in ${random.pick(AUTH)}`,
            `${random.pick(AUTH)} ${order()} 7`,
          ]),
      ],
    );
  const condition = (depth: number): string =>
    random.weighted(
      [4, () => test(depth)],
      [depth > 0 ? 1 : 0, () => `!(${condition(depth - 1)})`],
      [depth > 0 ? 3 : 0, () => `(${condition(depth - 1)} ${random.pick(["&&", "||"])} ${condition(depth - 1)})`],
      [depth > 0 ? 0.5 : 0, () => `(${condition(depth - 1)} ? ${condition(depth - 1)} : ${condition(depth - 1)})`],
    );
  return {
    condition,
    value: (depth: number) =>
      random.weighted([4, () => text(depth)], [1, () => number(depth)], [1, () => condition(depth)]),
  };
}

/** `auth` is an AuthPolicy's `when`, which Envoy gets as a tree. It gets the other two as text. */
export const COMPILERS = {
  auth: (source: string) => compilePredicate(source, BEFORE_AUTH),
  limit: (source: string) => compilePredicate(source, FOR_LIMITS),
  counter: compileCounter,
};

/** Distinct expressions that compile. The few that come out too deep are passed over. */
export function generateExpressions(seed: number, count: number) {
  const random = new Random(seed);
  const found = new Map();
  while (found.size < count) {
    const use = random.pick(["auth", "auth", "limit", "limit", "counter"]);
    const { condition, value } = grammar(random, use !== "auth");
    const source = (use === "counter" ? value : condition)(random.pick([1, 2, 2, 3]));
    const compiled = COMPILERS[use](source);
    if (compiled.ok) found.set(`${use} ${source}`, { use, source, expression: compiled.expression });
    else if (!compiled.problem.includes("too ")) throw new Error(`${source}: ${compiled.problem}`);
  }
  return [...found.values()];
}
