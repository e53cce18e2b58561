import { afterEach, describe, expect, test } from "bun:test";
import { overridePolicy } from "../../../functions/override-policy/function.ts";
import { parseDuration } from "../../../functions/override-policy/tokens/duration.ts";
import { Event, Secret } from "../../../shared/cluster/core-kinds.ts";
import { ApiError } from "../../../shared/cluster/errors.ts";
import { sha256 } from "../../../shared/cluster/generated-names.ts";
import { MemoryCluster } from "../../../shared/cluster/memory/memory-cluster.ts";
import { apiServerEvent } from "../../../shared/events/knative.ts";
import { ask, patched, reviewOf } from "../../admission/support.ts";
import { ManualClock } from "../../support/clock.ts";
import { Harness } from "../../support/harness.ts";
import { MARKER, mockServers } from "../outbound/mock-server.ts";
import { cop, copy, MUTATE, namespace, op, pod } from "../support.ts";
import { MINUTE, PASSWORD, startIssuer, tokenNumber } from "./issuer.ts";

const serve = mockServers();
const replicas: Replica[] = [];

class Replica extends Harness {
  readonly denials = [];

  async review() {
    const response = await ask(this.app, MUTATE, reviewOf(pod()));
    this.denials.push(response.status, response.warnings);
    return response;
  }

  /** The number of the token that the service was shown, or the message of the denial. */
  async shown() {
    const { status, patch } = await this.review();
    return status?.message ?? patched(pod(), patch).metadata.annotations.copied;
  }

  async store(...objects) {
    const applied = await this.apply(...objects);
    await this.settle();
    return applied;
  }
}

// So every test is also one for leaks, on whatever path it takes.
afterEach(async () => {
  for (const replica of replicas.splice(0)) {
    const metrics = await (await replica.app.request("/metrics")).text();
    const visible = JSON.stringify([replica.logs, replica.denials, await replica.list(Event), metrics]);
    await replica.app.close();
    expect(visible).not.toContain(MARKER);
    expect(visible).not.toContain(btoa(`ann:${PASSWORD}`));
  }
});

async function setUp(settings = {}) {
  const clock = new ManualClock();
  const cluster = new MemoryCluster({ clock });
  cluster.load([namespace("meshwright"), namespace("default")]);
  const issuer = await startIssuer(serve, clock);
  const env = { MESHWRIGHT_HTTP_ALLOW: issuer.origin, MESHWRIGHT_LOG_LEVEL: "debug", ...settings };
  const start = (changes = {}, options = {}) => {
    replicas.push(new Replica([overridePolicy], { cluster, clock, env: { ...env, ...changes }, ...options }));
    return replicas.at(-1);
  };
  const mesh = start();
  /** A ping each minute. It gives the minutes in which a token was asked for. */
  async function pingFor(minutes) {
    const fetchedIn = [];
    for (let minute = 1; minute <= minutes; minute++) {
      const before = issuer.logins.length;
      await clock.advance(MINUTE);
      await mesh.ping();
      if (issuer.logins.length > before) fetchedIn.push(minute);
    }
    return fetchedIn;
  }
  return { clock, issuer, mesh, start, pingFor };
}

const secretOf = (name, data, labels = undefined) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { namespace: "meshwright", name, labels },
  type: "Opaque",
  data: Object.fromEntries(Object.entries(data).map(([key, value]) => [key, btoa(value)])),
});

describe("the life of a token", () => {
  test("it is fetched once, on the policy's event, and survives a restart", async () => {
    const { issuer, mesh, start } = await setUp();
    await mesh.store(issuer.policy());
    expect(issuer.logins).toEqual([`ann:${PASSWORD}`]);
    expect([await mesh.shown(), await mesh.shown()]).toEqual(["1", "1"]);
    expect(mesh.calls.filter(({ verb, kind }) => verb === "get" && kind === Secret)).toHaveLength(1);

    const restarted = start();
    await restarted.expectQuiet();
    expect(await restarted.shown()).toBe("1");
    expect(issuer.logins).toHaveLength(1);
  });

  test("the ping renews it at half its life, so no review has to", async () => {
    const { issuer, mesh, pingFor } = await setUp();
    await mesh.store(issuer.policy());
    expect(await mesh.shown()).toBe("1");
    expect(await pingFor(61)).toEqual([30, 60]);
    expect(await mesh.shown()).toBe("3");
    expect(issuer.logins).toHaveLength(3);
  });

  test.each([
    [140_000, [1, 2, 3]],
    [8000, [1, 2, 3]],
    [4 * MINUTE, [2]],
  ])("one that lives %d ms is renewed in the minutes %j, once each", async (lifetimeMs, minutes) => {
    const { issuer, mesh, pingFor } = await setUp();
    issuer.lifetimeMs = lifetimeMs;
    await mesh.store(issuer.policy());
    expect(await pingFor(3)).toEqual(minutes);
    expect(issuer.logins).toHaveLength(1 + minutes.length);
  });

  test("an event never acts on its age", async () => {
    const { issuer, mesh, clock } = await setUp();
    const [policy] = await mesh.store(issuer.policy());
    await clock.advance(59 * MINUTE);
    await mesh.patch(policy, { metadata: { labels: { touched: "yes" } } });
    await mesh.settle();
    expect([issuer.logins.length, mesh.writes.length]).toEqual([1, 1]);
  });

  test("reviews that find none fetch one between them, and write nothing", async () => {
    const { issuer, mesh } = await setUp();
    await mesh.apply(issuer.policy());
    expect(await Promise.all([mesh.shown(), mesh.shown(), mesh.shown()])).toEqual(["1", "1", "1"]);
    expect([issuer.logins.length, mesh.writes]).toEqual([1, []]);
  });

  test("a review does not use one with five seconds left", async () => {
    const { issuer, mesh, clock, start } = await setUp();
    await mesh.store(issuer.policy());
    await clock.advance(60 * MINUTE - 5000);
    expect(await start().shown()).toBe("2");
  });

  test("a 401 has it refetched once, however many reviews meet it", async () => {
    const { issuer, mesh } = await setUp();
    await mesh.store(issuer.policy());
    issuer.revoked.add(tokenNumber(1));
    expect(await Promise.all([mesh.shown(), mesh.shown(), mesh.shown()])).toEqual(["2", "2", "2"]);

    issuer.revoked.add(tokenNumber(2)).add(tokenNumber(3));
    expect(await mesh.shown()).toContain(`${issuer.origin} answered 401`);
    expect(issuer.logins).toHaveLength(3);
  });

  test("it goes with its policy, with its rule, and at the next ping when the event was lost", async () => {
    const { issuer, mesh } = await setUp();
    const unrelated = secretOf("unrelated", { a: "b" });
    const [deleted, , lost] = await mesh.store(...["a", "b", "c"].map((name) => issuer.policy(name)), unrelated);
    await mesh.delete(deleted);
    await mesh.store(issuer.policy("b", { staticToken: "fixed" }));
    expect(await mesh.list(Secret)).toHaveLength(2);

    await mesh.cluster.delete(mesh.kindOf(lost), lost.metadata);
    await mesh.ping();
    expect(await mesh.list(Secret)).toMatchObject([unrelated].map(({ data }) => ({ data })));
  });

  test("it is kept while its policy cannot be read, or is outside a trial", async () => {
    const { issuer, mesh, start, clock } = await setUp({ MESHWRIGHT_HTTP_ALLOW_NAMESPACES: "shop" });
    const [broken] = await mesh.store(issuer.policy(), op("tenant", [copy(issuer.reference())]));
    await mesh.patch(broken, { spec: { overrideRules: "broken" } });
    await clock.advance(45 * MINUTE);
    await start({ MESHWRIGHT_ONLY_NAMESPACES: "lab" }).expectQuiet();
    expect([issuer.logins.length, (await mesh.list(Secret)).length]).toEqual([2, 2]);
    expect(await mesh.findings()).toMatchObject([{ reason: "InvalidPolicy" }]);
  });

  test("two replicas that take the same event settle on one token", async () => {
    const { issuer, mesh, start } = await setUp();
    const [policy] = await mesh.apply(issuer.policy());
    const other = start();
    const statuses = await Promise.all([mesh, other].map((replica) => replica.send(apiServerEvent("add", policy))));
    expect(statuses).toEqual([204, 204]);
    expect(await mesh.shown()).toBe(await other.shown());
  });

  test("a dry run fetches none", async () => {
    const { issuer, mesh, start } = await setUp();
    await mesh.apply(issuer.policy());
    await start({}, { dryRun: true }).expectQuiet();
    expect(issuer.requests).toEqual([]);
  });

  test("the metric is the first expiry, with no label", async () => {
    const { issuer, mesh, clock } = await setUp();
    const metric = async () =>
      (await (await mesh.app.request("/metrics")).text()).match(/^meshwright_token_expiry.*/gm);
    const [long] = await mesh.store(issuer.policy("long"));
    issuer.lifetimeMs = 10 * MINUTE + 999;
    const [short] = await mesh.store(issuer.policy("short"));
    expect(await metric()).toEqual([`meshwright_token_expiry_timestamp_seconds ${clock.now() / 1000 + 600}`]);
    await mesh.delete(long, short);
    await mesh.settle();
    expect(await metric()).toEqual(["meshwright_token_expiry_timestamp_seconds 0"]);
  });
});

describe("credentials", () => {
  test.each([
    ["different passwords", { password: "other" }],
    ["the same credentials", {}],
  ])("two policies with %s never share a token", async (_, auth) => {
    const { issuer, mesh } = await setUp();
    await mesh.store(issuer.policy("a"));
    await mesh.store(issuer.policy("b", auth));
    await mesh.review();
    const shown = issuer.requests.filter(({ url }) => url === "/data").map(({ headers }) => headers.authorization);
    expect(shown).toEqual([`Bearer ${tokenNumber(1)}`, `Bearer ${tokenNumber(2)}`]);
  });

  test("a policy whose password has become wrong does not go on with its old token", async () => {
    const { issuer, mesh, start } = await setUp();
    await mesh.store(issuer.policy());
    issuer.fault = (response) => void response.writeHead(403).end();
    await mesh.store(issuer.policy("zone", { password: "wrong" }));
    expect(await start().shown()).toContain(`no token: ${issuer.origin} answered 403`);
    expect(atob((await mesh.list(Secret))[0].data["tokens.json"])).not.toContain(tokenNumber(1));
  });

  test("rules of one policy with the same credentials share one exchange", async () => {
    const { issuer, mesh } = await setUp();
    await mesh.store(cop("twice", [copy(issuer.reference()), copy(issuer.reference())]));
    expect(issuer.logins).toHaveLength(1);
  });

  test.each([
    [{ staticToken: "static", token: "stored" }, "static"],
    [{ authUrl: undefined, token: "stored" }, "stored"],
  ])("%j needs no exchange", async (auth, shown) => {
    const { issuer, mesh } = await setUp();
    await mesh.store(issuer.policy("zone", auth));
    expect([await mesh.shown(), issuer.logins, mesh.writes]).toEqual([shown, [], []]);
  });

  test("a secretRef supplies them, without their last line break, and a change is picked up", async () => {
    const { issuer, mesh, pingFor } = await setUp();
    await mesh.store(issuer.policy("zone", { password: undefined, secretRef: { name: "login" } }));
    expect(await mesh.shown()).toContain("the Secret login does not exist");
    expect(await mesh.findings()).toMatchObject([
      { message: expect.stringContaining("the Secret login does not exist") },
    ]);

    for (const [password, shown] of [
      [PASSWORD, "1"],
      ["next", "2"],
    ]) {
      await mesh.apply(secretOf("login", { username: "bob\n", password: `${password}\r\n` }));
      await pingFor(1);
      expect([issuer.logins.at(-1), await mesh.shown()]).toEqual([`bob:${password}`, shown]);
    }
  });

  test("a secretRef may hold the token itself, in a file also as stringData", async () => {
    const { issuer, mesh } = await setUp();
    const auth = { authUrl: undefined, secretRef: { name: "login" } };
    await mesh.store(
      { ...secretOf("login", {}), stringData: { token: `${MARKER}-own\n` } },
      issuer.policy("zone", auth),
    );
    expect(await mesh.shown()).toBe("own");
  });

  test.each([
    ["from a namespace that is not listed", "", {}, "the namespace shop is not listed"],
    ["with a secretRef", "shop", { secretRef: { name: "login" } }, "only a cluster policy"],
  ])("a namespaced policy %s causes no call", async (_, namespaces, auth, reason) => {
    const { issuer, mesh } = await setUp({ MESHWRIGHT_HTTP_ALLOW_NAMESPACES: namespaces });
    await mesh.store(secretOf("login", { password: PASSWORD }), op("zone", [copy(issuer.reference(auth))]));
    expect(await mesh.shown()).toContain(reason);
    expect(await mesh.findings()).toMatchObject([
      { reason: "TokenNotFetched", message: expect.stringContaining(reason) },
    ]);
    expect(issuer.requests).toEqual([]);
  });

  test.each([
    ["1h30m", 5_400_000],
    ["1.5s", 1500],
    ["250ms", 250],
    ["90", undefined],
    ["1d", undefined],
    ["-1h", undefined],
  ])("the duration %s is %p ms", (text, ms) => expect(parseDuration(text)).toBe(ms));
});

describe("failures", () => {
  test("a failed renewal keeps the old token, backs off to ten minutes, and is one Event", async () => {
    const { issuer, mesh, pingFor, start } = await setUp();
    issuer.lifetimeMs = 80 * MINUTE;
    await mesh.store(issuer.policy());
    issuer.fault = (response) => void response.writeHead(503).end(PASSWORD);
    expect(await pingFor(76)).toEqual([40, 41, 43, 47, 55, 65, 75]);
    expect(await start().shown()).toBe("1");
    const message = `spec.overrideRules[0].overriders.template.valueRef.http: no new token: ${issuer.origin} answered 503`;
    expect(await mesh.findings()).toMatchObject([{ object: "ClusterOverridePolicy zone", message }]);

    issuer.fault = undefined;
    expect(await pingFor(12)).toEqual([9]);
  });

  test.each([
    ["an empty token", () => ({ token: "" }), "usable token"],
    ["a token with a line break", () => ({ token: `${MARKER}\n${MARKER}` }), "usable token"],
    ["an overlong token", () => ({ token: "a".repeat(16_385) }), "usable token"],
    ["an expiry in words", () => ({ token: MARKER, expireAt: MARKER }), "usable token"],
    ["an expiry in seconds", () => ({ token: MARKER, expireAt: 1_900_000_000 }), "expireAt is in milliseconds"],
    ["text", (response) => void response.end(`token=${MARKER}`), "JSON object"],
    ["a dropped connection", (response) => void response.socket.destroy(), "ECONNRESET"],
  ])("%s from the issuer is reported, and denies", async (_, fault, reason) => {
    const { issuer, mesh } = await setUp();
    issuer.fault = fault;
    await mesh.store(issuer.policy());
    expect(await mesh.findings()).toMatchObject([{ message: expect.stringContaining(reason) }]);
    expect(await mesh.shown()).toContain(reason);
  });

  test("a Secret that cannot be written is reported without the API server's words, and nothing is mirrored", async () => {
    const { issuer, mesh } = await setUp({ MESHWRIGHT_MIRROR_TOKENS: "true" });
    mesh.interceptor = async ({ verb, kind }, proceed) => {
      if (verb === "create" && kind === Secret) throw new ApiError(403, "Forbidden", `refused ${tokenNumber(1)}`);
      return proceed();
    };
    await mesh.store(issuer.policy());
    expect(await mesh.findings()).toMatchObject([{ message: expect.stringContaining("403") }]);
    expect(mesh.writes.map(({ verb }) => verb)).toEqual(["create"]);
    expect(await mesh.shown()).toBe("2");
  });
});

describe("the stored format", () => {
  async function withStored(document) {
    const { issuer, mesh, clock } = await setUp();
    const [{ metadata }] = await mesh.apply(issuer.policy());
    const key = sha256(`["${metadata.uid}","${issuer.origin}/token","ann","${PASSWORD}"]`);
    const issued = `{"token":"kept","fetchedAt":${clock.now()},"expireAt":${clock.now() + 60 * MINUTE}}`;
    const data = { "tokens.json": document.replace("ENTRY", `"${key}":{"issued":${issued}}`) };
    await mesh.store(secretOf(`meshwright-tokens-${metadata.uid}`, data, { "meshwright.io/tokens-of": metadata.uid }));
    return mesh.shown();
  }

  test("version 1 is read", async () => {
    expect(await withStored('{"version":1,"entries":{ENTRY}}')).toBe("kept");
  });

  test.each(['{"version":2,"entries":{ENTRY}}', `{${MARKER}`])(
    "what cannot be read is replaced (%#)",
    async (document) => {
      expect(await withStored(document)).toBe("1");
    },
  );

  test.each([
    [{}, 5],
    [{ expireDuration: "1h30m" }, 90],
  ])("with no stated expiry and %j, a token lives %d minutes", async (auth, minutes) => {
    const { issuer, mesh, clock } = await setUp();
    issuer.fault = () => ({ token: "t", expireAt: 0 });
    await mesh.store(issuer.policy("zone", auth));
    const { version, entries } = JSON.parse(atob((await mesh.list(Secret))[0].data["tokens.json"]));
    const issued = { token: "t", fetchedAt: clock.now(), expireAt: clock.now() + minutes * MINUTE };
    expect([version, Object.values(entries)]).toEqual([1, [{ issued }]]);
  });
});

describe("mirroring", () => {
  test("is off by default, and never covers a secretRef", async () => {
    const { issuer, mesh, start } = await setUp();
    const [policy] = await mesh.store(issuer.policy());
    expect(await mesh.get(policy)).toEqual(policy);

    const mirroring = start({ MESHWRIGHT_MIRROR_TOKENS: "true" });
    await mirroring.apply(secretOf("login", { password: PASSWORD }));
    const [referring] = await mirroring.store(issuer.policy("zone", { secretRef: { name: "login" } }));
    expect(await mesh.get(policy)).toEqual(referring);
  });

  test("follows reordered rules, and puts back what an apply has erased, with no new exchange", async () => {
    const { issuer, mesh } = await setUp({ MESHWRIGHT_MIRROR_TOKENS: "true" });
    const [first, second] = ["one", "two"].map((password) => copy(issuer.reference({ password })));
    await mesh.store(cop("zone", [first]));
    const [policy] = await mesh.store(cop("zone", [second, first]));
    const { overrideRules } = (await mesh.get(policy)).spec;
    expect(overrideRules.map(({ overriders }) => overriders.template.valueRef.http.auth.token)).toEqual(
      [2, 1].map(tokenNumber),
    );
  });
});
