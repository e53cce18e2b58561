/** `who-can` and `check` speak of all requests. These hold them to `explain`, on random requests in random configurations. */
import { describe, expect, test } from "bun:test";
import { decide } from "../../shared/analysis/explain.ts";
import { prove, whoCan } from "../../shared/analysis/index.ts";
import { parseQuery, parseUrl } from "../../shared/analysis/query.ts";
import { KINDS_OF_WORLD } from "../diff/layer-worlds.ts";
import { NO, speaksOf, YES } from "../diff/reading.ts";
import { request, worlds } from "../diff/worlds.ts";
import { modelAsItIs, modelOfObjects } from "../explain/support.ts";
import { Random } from "../simulation/random.ts";

const SEEDS = Number(process.env.MESHWRIGHT_TEST_SEEDS ?? 20);
const SAMPLES = 150;

/** The solver tries paths in their normal form, and a URL's host at the gateway that its name leads to. */
function drawQuery(random, kind) {
  const { via: _, workload: __, ...fields } = request(random, kind);
  const normal = JSON.parse(
    JSON.stringify(fields)
      .replace("/x/..", "")
      .replace(/\?(?:w=1&)?v=2/, "?v=2"),
  );
  const query = parseQuery(normal).value;
  return query.url ? { ...query, headers: { ...query.headers, host: parseUrl(query.url).authority } } : query;
}

describe.each(["mesh", "edge"])("in random %s configurations", (kind) => {
  test("who-can lists what explain lets through, with its verdict, and nothing else", async () => {
    const seen = { passing: 0, denied: 0, exact: 0, all: 0 };
    for (let seed = 1; seed <= SEEDS; seed++) {
      const random = new Random(seed);
      const model = await modelOfObjects(worlds(random, kind).before);
      const lists = new Map();
      for (let sample = 0; sample < SAMPLES; sample++) {
        let query = drawQuery(random, kind);
        const [pod] = query.to ? model.workloads.of(query.to) : [];
        if (pod?.object) query = { ...query, to: `Deployment/shop/${pod.object.metadata.name}` };
        const scope = query.url
          ? { url: query.url.replace(/(?<=\/\/[^/]+)\/.*/, "/").replace(/\.(?=[:/])/, "") }
          : { to: query.to, from: sample % 2 ? query.from : undefined };
        const key = JSON.stringify(scope);
        if (!lists.has(key)) {
          const listed = whoCan(model, scope);
          for (const { example, verdict } of listed) {
            if (verdict !== "unknown") expect(decide(model, example).verdict, `seed ${seed}`).toBe(verdict);
          }
          lists.set(
            key,
            listed.filter(({ example }) => Boolean(example.url) === Boolean(query.url)),
          );
        }

        const { verdict } = decide(model, query);
        const about = `seed ${seed}: ${verdict} for ${JSON.stringify(query)} in ${JSON.stringify(lists.get(key).map(({ verdict, requests }) => [verdict, requests]))}`;
        const readings = lists
          .get(key)
          .map((entry) => [entry.verdict, speaksOf({ valueSets: new Map(Object.entries(entry.requests)) }, query)]);
        const sure = readings.filter(([, reading]) => reading === YES).map(([listed]) => listed);
        const possible = readings.filter(([, reading]) => reading !== NO).map(([listed]) => listed);
        expect(
          sure.filter((listed) => listed !== verdict && listed !== "unknown"),
          about,
        ).toEqual([]);
        if (verdict !== "deny") expect(possible.includes(verdict) || possible.includes("unknown"), about).toBe(true);
        seen[verdict === "deny" ? "denied" : "passing"]++;
        seen.exact += Number(verdict === "deny" ? possible.length === 0 : sure.includes(verdict));
        seen.all++;
      }
    }
    expect(Math.min(seen.passing, seen.denied)).toBeGreaterThan(seen.all / 10);
    // The rest are those of which an entry says "some of", or that spell a host oddly.
    expect(seen.exact).toBeGreaterThan(seen.all * 0.85);
  }, 3_600_000);

  test("check proves no statement that a request breaks, and explain confirms each that it calls broken", async () => {
    const BREAKS = {
      denied: ({ verdict }) => verdict !== "deny",
      allowed: ({ verdict }) => verdict !== "allow",
      authenticated: ({ verdict, credentials }) => verdict !== "deny" && credentials !== "required",
    };
    const seen = { proven: 0, broken: 0, undecided: 0, held: 0 };
    for (let seed = 1; seed <= SEEDS; seed++) {
      const random = new Random(seed);
      const model = await modelOfObjects(worlds(random, kind).before);
      const queries = Array.from({ length: 3 * SAMPLES }, () => parseQuery(request(random, kind)).value);
      for (let round = 0; round < 12; round++) {
        const maybe = (values) => (random.chance(0.6) ? [random.pick(values)] : undefined);
        const expectation = random.pick(kind === "edge" ? ["denied", "authenticated"] : Object.keys(BREAKS));
        const callers = kind === "mesh" && maybe(["shop/web", "lab/web", "shop/*", "outside"]);
        const isOnly = callers && expectation === "denied" && random.chance(0.5);
        const statement = {
          name: "it",
          ...(kind === "edge"
            ? { from: "outside", hosts: maybe(["a.example", "b.example", "r.example"]) }
            : { to: "shop/api", ports: maybe([8080, 9090]) }),
          ...(isOnly ? { only: callers } : { expect: expectation, ...(callers && { from: callers }) }),
          methods: maybe(["GET", "DELETE"]),
          paths: maybe(["/a", "/a/b", "/b"]),
        };
        const isSelected = ({ url, from, to, port, method, path, workload }) => {
          const { hosts, ports, methods, paths } = statement;
          const address = url && new URL(url);
          const bare = (address ? address.pathname : path && new URL(path, "http://x").pathname) ?? "";
          const account = from?.replace(/^spiffe:.*\/ns\/(.*)\/sa/, "other.$1");
          const isNamed =
            callers && (callers[0] === "shop/*" ? /^(?:other\.)?shop\//.test(account) : account === callers[0]);
          return (
            (url || (to === "shop/api" && !workload)) &&
            (!callers || Boolean(isNamed) !== Boolean(isOnly)) &&
            (!hosts || hosts[0] === address.hostname) &&
            (!ports || ports[0] === port) &&
            (!methods || methods[0] === method) &&
            (!paths || `${bare}/`.startsWith(`${paths[0]}/`))
          );
        };

        const proof = prove(model, statement);
        const about = `seed ${seed}: ${JSON.stringify(statement)}`;
        seen[proof.status]++;
        if (proof.status === "broken") expect(BREAKS[expectation](decide(model, proof.example)), about).toBe(true);
        if (proof.status !== "proven") continue;
        const selected = queries.filter(isSelected);
        expect(
          selected.filter((query) => BREAKS[expectation](decide(model, query))),
          about,
        ).toEqual([]);
        seen.held += selected.length;
      }
    }
    expect(Math.min(seen.proven, seen.broken)).toBeGreaterThan(SEEDS);
    expect(seen.held).toBeGreaterThan(SEEDS * 10);
  }, 3_600_000);
});

test("with ambient mode, waypoints and NetworkPolicies, both agree with explain on what one caller reaches", () => {
  const { draw, drawQuery } = KINDS_OF_WORLD.cluster;
  const seen = { passing: 0, proven: 0 };
  for (let seed = 1; seed <= SEEDS; seed++) {
    const random = new Random(seed);
    const model = modelAsItIs(JSON.parse(JSON.stringify(draw(random))));
    for (let sample = 0; sample < 15; sample++) {
      const { from, to, port, method, path } = drawQuery(random);
      if (!/^(?:outside$|[a-z]+\/)/.test(from) || !/^(?:Deployment|Service)\//.test(to)) continue;
      const query = parseQuery({ from, to, port, method: method ?? "GET", path: path ?? "/" }).value;
      const { verdict } = decide(model, query);
      const about = `seed ${seed}: ${verdict} for ${JSON.stringify(query)}`;
      const entries = whoCan(model, { from, to }).filter(({ destination }) => destination === to);
      const readings = entries.map((entry) => speaksOf({ valueSets: new Map(Object.entries(entry.requests)) }, query));
      if (verdict === "allow") expect(Math.max(NO, ...readings), about).not.toBe(NO);
      if (verdict === "deny")
        expect(
          entries.filter((entry, at) => readings[at] === YES && entry.verdict === "allow"),
          about,
        ).toEqual([]);

      const proof = prove(model, { name: "it", from, to, ports: port, methods: query.method, expect: "denied" });
      if (proof.status === "proven") expect(verdict, about).toBe("deny");
      if (proof.status === "broken") expect(decide(model, proof.example).possible, about).not.toContain("deny");
      seen.passing += Number(verdict === "allow");
      seen.proven += Number(proof.status === "proven");
    }
  }
  expect(Math.min(seen.passing, seen.proven)).toBeGreaterThan(SEEDS / 4);
}, 3_600_000);
