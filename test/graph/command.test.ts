import { expect, setDefaultTimeout, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { explainExcess } from "../../cli/graph/svg/picture.ts";
import { CLI_TIMEOUT_MS, folderWith, meshwright, ROOT, RUNTIMES } from "../support/cli.ts";
import { authPolicy, service, stream } from "./manifests.ts";
import { example } from "./support.ts";

setDefaultTimeout(CLI_TIMEOUT_MS);

const graph = (objects, ...args) =>
  meshwright(["graph", "-f", "in.yaml", ...args], { cwd: folderWith({ "in.yaml": stream(objects) }) });

test.each([...RUNTIMES])("under %s, graph prints the README's picture", async (runtime) => {
  const stdout = readFileSync(join(ROOT, "docs/graph.svg"), "utf8");
  expect(await meshwright(["graph", "-f", example("graph")], { runtime })).toEqual({ code: 0, stdout, stderr: "" });
});

test("an invalid policy is drawn and fails the command, unless it is outside what was asked for", async () => {
  const objects = [authPolicy("blog/lost", "HTTPRoute", "gone"), ...service("shop/api")];
  const whole = await graph(objects, "-o", "mermaid");
  expect(whole).toMatchObject({ code: 1, stderr: expect.stringContaining("in.yaml:1: error: AuthPolicy blog/lost") });
  expect(whole.stdout).toContain(":::invalid");

  const part = await graph(objects, "-o", "mermaid", "-n", "shop");
  expect(part).toMatchObject({ code: 0, stderr: "", stdout: expect.stringContaining("<b>api</b>") });
  expect(part.stdout).not.toContain("lost");
});

test.each([
  ["--focus", "ServiceAccount/shop/typo"],
  ["--namespace", "typo"],
])("%s that matches nothing is refused", async (option, value) => {
  const outcome = await graph(service("shop/api"), option, value);
  expect(outcome).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(value) });
});

test("a picture holds 500 arrows and no more", () => {
  expect(explainExcess({ cards: [], arrows: Array(500) })).toBeUndefined();
  expect(explainExcess({ cards: [], arrows: Array(501) })).toContain("501 arrows");
});

test("a graph too large to read is refused, and its overview is not", async () => {
  const objects = Array.from({ length: 301 }, (_, index) => service(`team-${index % 2}/app-${index}`)[0]);
  expect(await graph(objects)).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringMatching(/301 cards.*--overview/),
  });
  expect(await graph(objects, "--overview")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("151 accounts"),
  });
});
