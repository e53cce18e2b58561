/** Each folder of test/fixtures/kuadrant has a small input, and the answers that it must get. */
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { allFunctions } from "../../cli/functions.ts";
import { compareModels, mayWiden } from "../../shared/analysis/diff/compare.ts";
import { explain } from "../../shared/analysis/explain.ts";
import { loadFiles } from "../../shared/analysis/load.ts";

const FOLDER = join(import.meta.dir, "../fixtures/kuadrant");
const functions = await allFunctions();

test.each([...new Bun.Glob("*/*/case.json").scanSync({ cwd: FOLDER })].sort().map(dirname))("%s", async (name) => {
  const load = async (file: string) => (await loadFiles(functions, [join(FOLDER, name, file)], { env: {} })).model;
  const {
    args,
    verdict,
    stdout_has,
    requests,
    status = [],
  } = JSON.parse(readFileSync(join(FOLDER, name, "case.json"), "utf8"));
  if (args?.[0] === "diff") {
    const report = compareModels(await load("before.yaml"), await load("after.yaml"));
    expect(mayWiden(report)).toBe(true);
    for (const text of stdout_has) expect(report.access.map(({ summary }) => summary).join()).toContain(text);
    return;
  }

  const model = await load("in.yaml");
  const asked = requests ?? [
    { url: args[args.indexOf("--url") + 1], method: "GET", verdict, has: stdout_has, lacks: [] },
  ];
  for (const { url, method, headers, verdict, has, lacks } of asked) {
    const answer = explain(model, { url, method, headers });
    const mentioned = [...has, ...lacks].filter((word) => JSON.stringify(answer).includes(word));
    expect({ url, verdict: answer.verdict, mentioned }).toEqual({ url, verdict, mentioned: has });
  }
  for (const { kind, namespace, name, ...condition } of status) {
    const policy = model.objects.find(
      (each) => each.kind === kind && each.metadata.namespace === namespace && each.metadata.name === name,
    );
    expect(policy.status.conditions, name).toContainEqual(expect.objectContaining(condition));
  }
});
