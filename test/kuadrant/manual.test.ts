import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { allFunctions } from "../../cli/functions.ts";
import { explain } from "../../shared/analysis/explain.ts";
import { loadFiles } from "../../shared/analysis/load.ts";

const DOCS = join(import.meta.dir, "../../docs");
const { model, diagnostics } = await loadFiles(await allFunctions(), [join(DOCS, "examples/kuadrant")], { env: {} });

test("the example has no error and no warning, and the manual quotes it as it is", () => {
  expect(diagnostics.filter(({ severity }) => severity !== "note")).toEqual([]);
  for (const [page, file] of [
    ["auth-policy.md", "auth.yaml"],
    ["rate-limit-policy.md", "limits.yaml"],
  ]) {
    const [, quoted] = /```yaml\n(.*?)```/s.exec(readFileSync(join(DOCS, page), "utf8"));
    expect(readFileSync(join(DOCS, "examples/kuadrant", file), "utf8")).toContain(quoted);
  }
});

test.each([
  ["GET", "reports.books.example/", "external", ["staff", "sso"]],
  ["GET", "reports.books.example/health", "allow", ["staff"]],
  ["GET", "api.books.example/titles", "external", ["members", "keys", "per-member"]],
  [
    "POST",
    "api.books.example/stock",
    "external",
    ["members", "librarians", "keys", "librarians", "per-member", "writes"],
  ],
])("%s %s is %s, and meets %j", (method, url, verdict, names) => {
  const answer = explain(model, { method, url: `http://${url}` });
  const steps = answer.steps.filter(({ stage }) =>
    ["policy", "authentication", "authorization", "limit"].includes(stage),
  );
  expect([answer.verdict, steps.map(({ text, object }) => text.split(" ")[0] || object.split("/")[1])]).toEqual([
    verdict,
    names,
  ]);
});
