import { expect, test } from "bun:test";
import { listHttpFacts } from "../../shared/analysis/request-facts.ts";
import { compileWhen, FOR_LIMITS } from "../../shared/mesh/cel/compile.ts";
import { readCondition } from "../../shared/mesh/cel/predicates.ts";
import { parseCel, printCel } from "../../shared/mesh/cel/text.ts";
import { emitTree, readTree } from "../../shared/mesh/cel/tree.ts";
import { ISTIO_DEFAULTS } from "../../shared/mesh/istio/mesh.ts";
import { evaluate } from "../../shared/mesh/predicate/evaluate.ts";
import { changeFacts, NOTHING_KNOWN } from "../../shared/mesh/predicate/fields.ts";
import { COMPILERS, REQUESTS } from "./generate.ts";
import { predictResults, readRecording } from "./recording.ts";

const recorded = readRecording().map((row) => ({ ...row, expression: COMPILERS[row.use](row.source).expression }));

test("the evaluator gives each result that the real Envoy gave", () => {
  for (const { use, source, expression, results } of recorded)
    expect(predictResults(use, expression), source).toEqual(results);
  for (const result of ["skipped", "run", "spared", "counted", "?"]) {
    expect(recorded.filter(({ results }) => results.includes(result)).length, result).toBeGreaterThan(50);
  }
});

test("the predicates that explain and diff use contradict none of them, and decide half", () => {
  const facts = REQUESTS.map((request) =>
    changeFacts(NOTHING_KNOWN, listHttpFacts(request, ISTIO_DEFAULTS.pathNormalization)),
  );
  const judged = recorded
    .filter(({ use }) => use !== "counter")
    .flatMap(({ source, expression, results }) =>
      facts.map((each, index) => ({
        source,
        ours: evaluate(readCondition(expression).isFalse, each),
        envoy: /skipped|spared/.test(results[index]),
      })),
    );
  const decided = judged.filter(({ ours }) => typeof ours === "boolean");
  expect(decided.filter(({ ours, envoy }) => ours !== envoy)).toEqual([]);
  expect(decided.length).toBeGreaterThan(judged.length / 2);
});

test("text and trees read back as what was emitted", () => {
  for (const { expression } of recorded) {
    expect(parseCel(printCel(expression)).value).toEqual(expression);
    expect(readTree(emitTree(expression))).toEqual(expression);
  }
});

test.each([
  ["request.path ==", "InvalidCelExpression"],
  ["requst.path == '/'", "InvalidCelExpression"],
  ["request.body == ''", "UnsupportedExpression"],
  ["request.path", "UnsupportedExpression"],
  ["request.method == 1", "UnsupportedExpression"],
  ["request.size + 1 > 2", "UnsupportedExpression"],
  ["request.path.startsWith()", "UnsupportedExpression"],
  ["request.headers[request.method] == 'a'", "UnsupportedExpression"],
  ["request.headers.all(h, h == 'a')", "UnsupportedExpression"],
  ["metadata.filter_metadata.a == 'a'", "UnsupportedExpression"],
  ["auth.identity.user == 'a'", "UnsupportedExpression"],
  ["request.path.matches('(?i)a')", "UnsupportedExpression"],
  ["request.path.matches('\\\\pL')", "UnsupportedExpression"],
  ["request.path.matches('[[:alpha:]]')", "UnsupportedExpression"],
  ["request.path.matches('(a{9}){9}')", "UnsupportedExpression"],
  ["request.path.matches('(')", "UnsupportedExpression"],
  [`${"!".repeat(40)}connection.mtls`, "UnsupportedExpression"],
  [`${"(connection.mtls ? ".repeat(60)}true${" : false)".repeat(60)}`, "UnsupportedExpression"],
])("%s never reaches the gateway as an AuthPolicy's when", (source, reason) => {
  expect(COMPILERS.auth(source)).toMatchObject({ ok: false, reason });
});

test("a list of predicates is cut where it would outgrow Envoy's parser, and the rest count as true", () => {
  const { problems } = compileWhen(Array(40).fill({ predicate: "connection.mtls" }), "spec.when", FOR_LIMITS);
  expect(problems.map(({ problem }) => problem.split(":")[0])).toEqual(
    [32, 33, 34, 35, 36, 37, 38, 39].map((at) => `spec.when[${at}].predicate`),
  );
});

test.each([
  ["request.method == 'post'", 'write "POST"'],
  ["'Post' == request.method", 'write "POST"'],
  ["connection.mtls && request.method in ['PUT', 'delete']", 'write "DELETE"'],
  ["request.url_path.startsWith('admin')", 'write "/admin"'],
  ["!(request.path != 'admin')", 'write "/admin"'],
])("%s has a test that no request passes, and so counts as true", (predicate, remedy) => {
  const { expression, problems } = compileWhen([{ predicate }], "spec.when", FOR_LIMITS);
  expect(printCel(expression)).toBe("true");
  expect(problems).toEqual([{ reason: "UnsupportedExpression", problem: expect.stringContaining(remedy) }]);
});

test.each([
  "request.method in ['get', 'GET']",
  "request.path == '*' || request.path.startsWith('')",
  "request.path.endsWith('admin')",
  "request.url_path.split('/')[1] == 'admin'",
  "'post'.startsWith(request.method)",
  "request.headers['X-Plan'] == 'free'",
])("%s is not taken for such a test", (predicate) => {
  expect(compileWhen([{ predicate }], "spec.when", FOR_LIMITS).problems).toEqual([]);
});
