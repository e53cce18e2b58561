import { expect, test } from "bun:test";
import { trafficTarget } from "../../functions/traffic-target/function.ts";
import { ApiError } from "../../shared/cluster/errors.ts";
import { pingEvent } from "../../shared/events/knative.ts";
import { REMEMBER_MS } from "../../shared/events/senders.ts";
import { toHttp } from "../../shared/events/write.ts";
import { post, reviewOf } from "../admission/support.ts";
import { pod } from "../override-policy/support.ts";
import { Harness } from "../support/harness.ts";

const AUDIENCE = "meshwright.io/meshwright";
const as = (username: string, audiences = [AUDIENCE]) => ({ authenticated: true, audiences, user: { username } });

const TOKENS = {
  "source.token": as("system:serviceaccount:meshwright:route-oidc"),
  "neighbour.token": as("system:serviceaccount:meshwright-two:route-oidc"),
  "ci.token": as("ci"),
  "ci-two.token": as("ci-two"),
  "elsewhere.token": as("system:serviceaccount:meshwright:route-oidc", ["https://kubernetes.default.svc"]),
};

function verifying(env = {}) {
  const mesh = new Harness([trafficTarget], { env: { MESHWRIGHT_VERIFY_SENDERS: "true", ...env } });
  const tokens = { ...TOKENS };
  mesh.interceptor = async ({ kind, args: [review] }, proceed) =>
    kind.kind === "TokenReview" ? { ...review, status: tokens[review.spec.token] ?? { error: "invalid" } } : proceed();
  const send = (authorization?: string, path = "/traffic-target") => {
    const request = new Request(`http://localhost${path}`, toHttp(pingEvent()));
    if (authorization) request.headers.set("authorization", authorization);
    return mesh.app.request(request);
  };
  const reviews = () => mesh.calls.filter(({ kind }) => kind.kind === "TokenReview").length;
  return { mesh, tokens, send, reviews };
}

test.each([
  [undefined, 401],
  ["Basic source.token", 401],
  ["Bearer", 401],
  ["Bearer made.up", 401],
  ["Bearer elsewhere.token", 401],
  ["Bearer neighbour.token", 403],
  ["Bearer ci.token", 403],
])("refused sender %# causes no work, and its token is in no log or answer", async (authorization, status) => {
  const { mesh, send, reviews } = verifying();
  for (const path of ["/", "/traffic-target", "/traffic-target/mutate"]) {
    const answer = await send(authorization, path);
    expect(answer.status).toBe(status);
    expect(answer.headers.get("www-authenticate")).toBe(status === 401 ? "Bearer" : null);
    expect((await answer.text()) + JSON.stringify(mesh.logs)).not.toMatch(/\.token|made\.up/);
  }
  expect(mesh.calls).toHaveLength(reviews());
  expect(await (await mesh.app.request("/metrics")).text()).toContain(`refused_senders_total{status="${status}"} 3`);
});

test("a token may have 8,192 characters, and a longer one is not even reviewed", async () => {
  const { tokens, send, reviews } = verifying();
  const [longest, overlong] = ["a".repeat(8192), "a".repeat(8193)];
  tokens[longest] = tokens[overlong] = TOKENS["source.token"];
  expect((await send(`Bearer ${longest}`)).status).toBe(204);
  expect((await send(`Bearer ${overlong}`)).status).toBe(401);
  expect(reviews()).toBe(1);
});

test("an accepted token is reviewed once a minute, so a revoked one ends within it", async () => {
  const { mesh, tokens, send, reviews } = verifying();
  expect((await send("Bearer source.token")).status).toBe(204);
  delete tokens["source.token"];
  expect((await send("bearer source.token")).status).toBe(204);
  expect(reviews()).toBe(1);
  await mesh.app.runtime.clock.advance(REMEMBER_MS);
  expect((await send("Bearer source.token")).status).toBe(401);
});

test("MESHWRIGHT_SENDERS adds whole names and prefixes to the install's own accounts", async () => {
  const { send } = verifying({ MESHWRIGHT_SENDERS: "ci, system:serviceaccount:meshwright-two:*" });
  for (const name of ["source", "neighbour", "ci"]) expect((await send(`Bearer ${name}.token`)).status).toBe(204);
  expect((await send("Bearer ci-two.token")).status).toBe(403);
  for (const bad of ["*", "a*b"]) expect(() => verifying({ MESHWRIGHT_SENDERS: bad })).toThrow("MESHWRIGHT_SENDERS");
});

test("a token that cannot be checked gets the status that senders retry", async () => {
  const { mesh, send } = verifying();
  mesh.interceptor = () => Promise.reject(new ApiError(403, "Forbidden", "cannot create tokenreviews"));
  expect((await send("Bearer source.token")).status).toBe(503);
  expect(mesh.logs).toMatchObject([{ level: "error", problem: "cannot create tokenreviews" }]);
});

test("a token whose review takes more than five seconds gets that status too", async () => {
  const { mesh, send } = verifying();
  const asked = Promise.withResolvers();
  mesh.interceptor = ({ args: [, { signal }] }) =>
    new Promise((_, reject) => {
      signal.addEventListener("abort", () => reject(signal.reason));
      asked.resolve();
    });
  const answer = send("Bearer source.token");
  await asked.promise;
  await mesh.app.runtime.clock.advance(5000);
  expect((await answer).status).toBe(503);
  expect(mesh.logs).toMatchObject([{ problem: "not finished within 5 s" }]);
});

test("probes need no token", async () => {
  expect((await verifying().mesh.app.request("/healthz")).status).toBe(200);
});

test("a Knative Service answers the reviews of verified senders", async () => {
  const headers = { authorization: "Bearer source.token" };
  const statusWith = async (env) =>
    (await post(verifying({ K_SERVICE: "x", ...env }).mesh.app, "/traffic-target/mutate", reviewOf(pod()), headers))
      .status;
  expect(await statusWith({})).toBe(200);
  expect(await statusWith({ MESHWRIGHT_REVIEWS: "false" })).toBe(404);
  expect(await statusWith({ MESHWRIGHT_VERIFY_SENDERS: "false" })).toBe(404);
});
