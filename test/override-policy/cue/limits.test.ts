import { afterAll, expect, setDefaultTimeout, test } from "bun:test";
import { readFileSync } from "node:fs";
import { ChildEvaluator } from "../../../functions/override-policy/cue/child.ts";
import { CueError } from "../../../functions/override-policy/cue/cue.ts";
import { createCue } from "../../../functions/override-policy/cue/evaluator.ts";
import { createOutbound } from "../../../functions/override-policy/outbound/guarded.ts";
import { systemClock } from "../../../shared/runtime/clock.ts";
import { ManualClock } from "../../support/clock.ts";
import { failureOf } from "../outbound/mock-server.ts";
import { ECHO, LOOP, MEMORY_EATER } from "./programs.ts";

setDefaultTimeout(120_000);

const clock = new ManualClock();
const cue = createCue(createOutbound({ origins: [], namespaces: [] }, clock), clock);
afterAll(() => cue.close());

const evaluate = (source, object = { name: "web" }, caller = {}) => cue.evaluate(source, { object }, "out", caller);
const nestedIn = (levels) => (levels === 0 ? 1 : { a: nestedIn(levels - 1) });

test("a loop is stopped after a second of CPU time, and other evaluations are answered meanwhile", async () => {
  const loop = failureOf(evaluate(LOOP, {}, { namespace: "lab" }));
  expect(await evaluate(ECHO)).toBe("web");
  expect(await evaluate(ECHO, { name: "db" }, { namespace: "shop" })).toBe("db");
  expect(await loop).toEqual(new CueError("the evaluation took longer than 1 s of CPU time"));
  expect((await failureOf(evaluate(LOOP, {}, { namespace: "lab" }))).message).toContain("a moment ago");
  expect(await evaluate(ECHO, { name: "again" }, { namespace: "lab" })).toBe("again");
});

test.skipIf(process.platform !== "linux")(
  "an evaluation that is kept off the CPU for over a second succeeds",
  async () => {
    const children = () =>
      new Set(readFileSync(`/proc/${process.pid}/task/${process.pid}/children`, "utf8").trim().split(" "));
    const others = children();
    const evaluator = new ChildEvaluator(systemClock);
    const [pid] = [...children().difference(others)].map(Number);
    await evaluator.ready;
    const budget = { leftMs: 2500 };
    const outcome = evaluator.run({ source: LOOP.replace("1000", "15"), run: { inputs: {}, output: "out" } }, budget);
    await Bun.sleep(10);
    process.kill(pid, "SIGSTOP");
    await Bun.sleep(1500);
    process.kill(pid, "SIGCONT");
    expect(await outcome).toEqual({ type: "output", value: [] });
    expect(budget.leftMs).toBeGreaterThan(1500);
    evaluator.kill();
  },
);

test("the evaluations of one review have 2.5 s together", async () => {
  const { signal } = new AbortController();
  const problems = [];
  for (const rule of [0, 1, 2])
    problems.push((await failureOf(evaluate(`${LOOP}\nrule: ${rule}`, {}, { signal }))).message);
  expect(problems.at(-1)).toBe("the evaluations of this request took longer than 2.5 s together");
  expect(await cue.check(ECHO, { signal })).toEqual({ problem: problems.at(-1), fields: [] });
});

test("a source that eats memory is stopped, at admission too, and the next evaluation works", async () => {
  const problem = "the evaluation needs more than 320 MiB of memory";
  const [failure, answer] = await Promise.all([failureOf(evaluate(MEMORY_EATER)), evaluate(ECHO)]);
  expect([failure, answer]).toEqual([new CueError(problem), "web"]);
  expect(await cue.check(MEMORY_EATER, { namespace: "yard" })).toEqual({ problem, fields: [] });
  expect(await evaluate(ECHO)).toBe("web");
});

test("an input may be 200 levels deep, and no deeper", async () => {
  expect(await evaluate("object: _\nout: len(object)", nestedIn(200))).toBe(1);
  expect((await failureOf(evaluate(ECHO, nestedIn(201)))).message).toContain("more than 200 levels deep");
});

test("an output over 4 MiB is refused", async () => {
  const source = 'import "strings"\nout: strings.Repeat("0123456789", 420000)';
  expect(await failureOf(evaluate(source))).toEqual(new CueError("the output is over 4 MiB"));
});
