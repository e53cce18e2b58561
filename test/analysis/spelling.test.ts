/** The analysis goes by what a generated regex matches, and not by how it is written. */
import { expect, test } from "bun:test";
import { compareModels } from "../../shared/analysis/diff/compare.ts";
import { buildModel } from "../../shared/analysis/model.ts";
import { authPolicy, FUNCTIONS, gateway, httpRoute, JWT, modelOfObjects, prefix } from "../explain/support.ts";

const search = prefix("/search", { queryParams: [{ name: "v", value: "2" }] });
const site = httpRoute("site", ["a.example"], [prefix("/admin"), prefix("/docs"), prefix("/news"), search]);
const anonymousOn = (...paths) => {
  const guests = { anonymous: {}, routeSelectors: [{ matches: paths.map((path) => prefix(path)) }] };
  return authPolicy("site", "site", { rules: { authentication: { ...JWT, guests } } });
};
const neighbour = [
  httpRoute("blog", ["a.example", "*.example"], [prefix("/blog"), prefix("/search")]),
  authPolicy("blog", "blog"),
];

const RESPELLINGS = {
  "in a group": (regex) => `(?:${regex})`,
  "with groups that capture nothing": (regex) => `(?:)${regex.replace(/(?<!\\)\((?!\?)/g, "(?:")}`,
  "as two equal alternatives": (regex) => `(?:${regex})|(?:${regex})`,
};

function respell(model, respelling) {
  let count = 0;
  const revive = (_, value) => {
    const key = value?.operator === "matches" ? "value" : typeof value?.regex === "string" ? "regex" : undefined;
    count += Number(key !== undefined);
    return key ? { ...value, [key]: respelling(value[key]) } : value;
  };
  const objects = model.objects.map((object) =>
    model.isGenerated(object) ? JSON.parse(JSON.stringify(object), revive) : object,
  );
  expect(count).toBeGreaterThan(1);
  const { isGenerated, originOf } = model;
  return { ...buildModel(objects, { offline: true, functions: FUNCTIONS, env: {}, originOf }), isGenerated };
}

test.each(Object.entries(RESPELLINGS))("writing each generated regex %s changes no report", async (_, respelling) => {
  const before = await modelOfObjects(gateway(), site, neighbour, anonymousOn("/docs"));
  const after = await modelOfObjects(gateway(), site, neighbour[0], anonymousOn("/docs", "/news"));
  const { access } = compareModels(before, after);
  expect(access.map(({ summary }) => summary)).toContain("a.example/news: it now needs no credentials");

  expect(compareModels(respell(before, respelling), respell(after, respelling)).access).toEqual(access);
  expect(compareModels(before, respell(before, respelling)).access).toEqual([]);
});
