/** Past a few rules, the evaluator looks them up by host, path or caller. */
import { expect, test } from "bun:test";
import { Random } from "../simulation/random.ts";
import { createAuthorizer } from "./authorizer.ts";
import { API, caller, http, policy, tcp } from "./support.ts";

const VALUES = {
  hosts: ["a.example", "A.example:*", "a.example.org", "*.example", "b.*", "*"],
  paths: ["/a", "/a*", "/a/*", "/A", "/ab", "*.css", "/{*}/b", "/a/{**}", "/a%2Fb", "*"],
  principals: [
    caller("shop/web"),
    caller("lab/web"),
    "old.example/ns/shop/sa/web",
    "cluster.*",
    "*/sa/web",
    "odd",
    "*",
  ],
};
const HOSTS = ["a.example", "A.EXAMPLE:80", "a.example.org", "B.example", undefined];
const PATHS = ["/a", "/A", "/ab", "/a/b", "/a/s.css?v=1", "/x/../a", "/%61", "/a%2fb", "/x/b", "/a%zz"];
const CALLERS = [caller("shop/web"), caller("lab/web"), "old.example/ns/shop/sa/web", "odd", null, undefined];
const MESH = { trustDomainAliases: ["old.example"] };

function ruleOf(random: Random) {
  const limit = (field) => {
    const name = random.chance(0.15) ? `not${field[0].toUpperCase()}${field.slice(1)}` : field;
    return [name, random.some(VALUES[field])];
  };
  const operation = () => ({ operation: Object.fromEntries(random.some(["hosts", "paths"]).map(limit)) });
  return {
    from: random.chance(0.5) ? [{ source: Object.fromEntries([limit("principals")]) }] : undefined,
    to: random.chance(0.8) ? random.some([1, 2]).map(operation) : undefined,
  };
}

test("among sixty rules, those match that match when each is alone", () => {
  let matched = 0;
  for (let seed = 1; seed <= 20; seed++) {
    const random = new Random(seed);
    const rules = Array.from({ length: 60 }, () => ruleOf(random));
    const denying = (rule, at) => policy(`p${String(at).padStart(2, "0")}`, { action: "DENY", rules: [rule] });
    const enforcerOf = (...some) => createAuthorizer(some.map(denying), MESH).at(API);
    const [together, alone] = [enforcerOf(...rules), rules.map((rule) => enforcerOf(rule))];

    for (let sample = 0; sample < 40; sample++) {
      const [principal, host] = [random.pick(CALLERS), random.pick(HOSTS)];
      const request = random.chance(0.9) ? http(`GET ${random.pick(PATHS)}`, { principal, host }) : tcp({ principal });
      const expected = alone.flatMap((each, at) => (each.judge(request).verdict === "deny" ? at : []));
      const found = together
        .judge(request)
        .steps()
        .map(({ object }) => Number(object.metadata.name.slice(1)));
      expect(found, `seed ${seed}: ${JSON.stringify(request)}`).toEqual(expected);
      matched += found.length;
    }
  }
  expect(matched).toBeGreaterThan(5000);
});
