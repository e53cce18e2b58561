/** A host that one way in already serves gets another. */
import { expect, test } from "bun:test";
import * as make from "../explain/support.ts";
import { changes, edited } from "./support.ts";

const API = [make.deployment("api"), make.service("api")];
const [INNER, EDGE] = [make.gateway("inner"), make.gateway("edge")];
const site = (parents, host = "a.example", name = "site") =>
  edited(make.httpRoute(name, [host], [make.prefix("/")], { backend: "api" }), {
    parentRefs: parents.map((parent) => ({ name: parent })),
  });
const ROUTE = make.route("site", { host: "a.example", to: { kind: "Service", name: "api" } });
const INSIDE = [...API, INNER, site(["inner"])];
const doubt = (name, host = "a.example") =>
  `? ${name}: it is a new way in to ${host}, and may be on a network where other clients reach it`;

test("a new Gateway for a host that is served already cannot be judged", async () => {
  expect(await changes(INSIDE, [API, INNER, EDGE, site(["inner", "edge"])])).toEqual([doubt("Gateway shop/edge")]);
  expect(await changes([API, ROUTE], [API, ROUTE, EDGE, site(["edge"])])).toContain(doubt("Gateway shop/edge"));
});

test.each([
  ["*.example", "a.example"],
  ["a.example", "*.example"],
])("nor can one where %s was served, for %s", async (served, added) => {
  const earlier = [...API, INNER, site(["inner"], served)];
  expect(await changes(earlier, [earlier, EDGE, site(["edge"], added, "second")])).toContain(
    doubt("Gateway shop/edge", added),
  );
});

test("nor can a new Route for a Gateway's host", async () => {
  expect(await changes(INSIDE, [INSIDE, ROUTE])).toContain(doubt("Route shop/site"));
});

test("a new Gateway for a new host is a plain widening", async () => {
  expect(await changes(INSIDE, [INSIDE, EDGE, site(["edge"], "b.example", "second")])).toEqual([
    "+ b.example is now reachable, with no authentication",
  ]);
});

test("a Gateway may be renamed, if it stays on its network and gains no route", async () => {
  expect(await changes(INSIDE, [API, EDGE, site(["edge"])])).toEqual([]);
  const internal = edited(INNER, {}, { annotations: { "networking.gke.io/load-balancer-type": "Internal" } });
  expect(await changes([API, internal, site(["inner"])], [API, EDGE, site(["edge"])])).toEqual([
    doubt("Gateway shop/edge"),
  ]);
  expect(await changes([INSIDE, make.gateway("idle")], [API, INNER, EDGE, site(["inner", "edge"])])).toEqual([
    doubt("Gateway shop/edge"),
  ]);
});

test("a listener on a port where only another Gateway served the host is a widening", async () => {
  const listening = (name, ...ports) =>
    make.gateway(
      name,
      ports.map((port) => ({ name: `p${port}`, port, protocol: "HTTP" })),
    );
  const rest = [...API, listening("inner", 80, 8080), site(["inner", "edge"])];
  expect(await changes([rest, listening("edge", 80)], [rest, listening("edge", 80, 8080)])).toEqual([
    "+ a.example at Gateway shop/edge is now reachable, with no authentication (at http://a.example it already was)",
  ]);
});

test("a Route that serves over HTTPS what a Gateway served over HTTP is a widening", async () => {
  expect(await changes(INSIDE, [INSIDE, ROUTE])).toContain(
    "+ a.example is now reachable, with no authentication (at http://a.example it already was)",
  );
});
