import { expect, test } from "bun:test";
import { deployment, object, route, service, stream } from "../explain/support.ts";
import { folderWith, meshwright } from "../support/cli.ts";
import { changes } from "./support.ts";

const limit = (max_value, seconds, more = {}) => ({
  namespace: "preauth",
  max_value,
  seconds,
  conditions: [],
  variables: [],
  ...more,
});

function world(limits, { name = "fair", named = name, header = "x-user" } = {}) {
  const actions = [{ remote_address: {} }, { request_headers: { header_name: header, descriptor_key: "user" } }];
  return [
    object("limitador.kuadrant.io/v1alpha1", "Limitador", "kuadrant-system/limitador", {}),
    object("apim.kuadrant.io/v1alpha1", "RateLimitPolicy", name, {
      rateLimits: [{ stage: "PREAUTH", actions }],
      limits,
    }),
    deployment("api"),
    service("api"),
    route(
      "api",
      { host: "api.example" },
      "kuadrant-authorization",
      named ? { "kuadrant.io/ratelimitpolicy": named } : {},
    ),
  ];
}

const base = world([limit(100, 10)]);
const was = "+ the limit of 100 requests in 10 s on api.example";
const byUser = { variables: ["user"] };

test.each([
  ["raised", world([limit(200, 10)]), [`${was} is now 200 requests in 10 s`]],
  ["given a longer window at the same rate", world([limit(600, 60)]), [`${was} is now 600 requests in 60 s`]],
  ["split among counters", world([limit(100, 10, byUser)]), [`${was} is now 100 requests in 10 s for each user`]],
  ["given a condition", world([limit(100, 10, { conditions: ["user == a"] })]), [`${was} counts fewer requests`]],
  ["taken off its Route", world([limit(100, 10)], { named: "" }), [`${was} is gone`]],
  ["lowered", world([limit(10, 1)]), ["- the limit on api.example is now 10 requests in 1 s"]],
  [
    "joined by another",
    world([limit(100, 10), limit(5, 1, byUser)]),
    ["- the limit on api.example is now 5 requests in 1 s for each user"],
  ],
  ["renamed", world([limit(100, 10)], { name: "other" }), []],
])("a limit that is %s", async (_, later, lines) => {
  expect(await changes(base, later)).toEqual(lines);
});

test("a counter whose value comes from another header is another counter", async () => {
  const lines = await changes(world([limit(1, 1, byUser)]), world([limit(1, 1, byUser)], { header: "x-any" }));
  expect(lines).toContain("+ the limit of 1 requests in 1 s for each user on api.example is gone");
});

test("a deleted Route loses no limit, and a new one that takes some of its requests does", async () => {
  expect((await changes(base, base.slice(0, -1))).filter((line) => line.includes("limit"))).toEqual([]);
  const docs = [
    deployment("docs"),
    service("docs"),
    route("docs", { host: "api.example", path: "/docs", to: { kind: "Service", name: "docs" } }),
  ];
  expect(await changes(base, [base, docs])).toContain(`${was}/docs is gone`);
});

test("limits are compared although the files hold no Limitador", async () => {
  const withoutLimitador = (max) => stream(world([limit(max, 10)]).slice(1));
  const cwd = folderWith({ "old.yaml": withoutLimitador(100), "new.yaml": withoutLimitador(200) });
  const result = await meshwright(["diff", "--base", "old.yaml", "-f", "new.yaml", "--fail-on", "proven"], { cwd });
  expect(result).toMatchObject({ code: 1, stdout: expect.stringContaining("limit-raised") });
});
