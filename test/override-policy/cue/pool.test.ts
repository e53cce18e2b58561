import { expect, test } from "bun:test";
import { Pool } from "../../../functions/override-policy/cue/pool.ts";
import { idle, ManualClock } from "../../support/clock.ts";
import { failureOf } from "../outbound/mock-server.ts";

/** Evaluators that do nothing until the test says so. */
function setUp() {
  const started = [];
  const clock = new ManualClock();
  const pool = new Pool(() => {
    const [ready, ended] = [Promise.withResolvers(), Promise.withResolvers()];
    const evaluator = {
      ready: ready.promise,
      ended: ended.promise,
      boot: ready,
      usable: true,
      hold() {},
      kill() {
        evaluator.usable = false;
        ended.resolve();
      },
      run: ({ source }) =>
        new Promise((resolve) => {
          evaluator.source = source;
          evaluator.finish = (outcome = { type: "output", value: source }) => {
            evaluator.source = undefined;
            resolve(outcome);
          };
        }),
    };
    started.push(evaluator);
    return evaluator;
  }, clock);
  return {
    pool,
    started,
    clock,
    run: (source, namespace = undefined, signal = undefined) => pool.run({ source }, { namespace, signal }),
    running: () => started.flatMap(({ source }) => source ?? []),
    async boot() {
      for (const evaluator of started) {
        evaluator.boot.resolve();
        await idle();
      }
    },
  };
}

test("no evaluator starts before it is needed, and jobs in a row need only one", async () => {
  const { started, run, boot } = setUp();
  expect(started).toHaveLength(0);
  for (const source of ["a", "b"]) {
    const outcome = run(source);
    await boot();
    started[0].finish();
    expect((await outcome).value).toBe(source);
  }
  expect(started).toHaveLength(1);
});

test("a warm pool keeps a spare, up to three evaluators", async () => {
  const { pool, started, run, boot } = setUp();
  pool.warmUp();
  pool.warmUp();
  const sizes = [started.length];
  for (const source of ["a", "b", "c", "d"]) {
    run(source);
    await boot();
    sizes.push(started.length);
  }
  expect(sizes).toEqual([2, 2, 3, 3, 3]);
});

test("a pool is warm only once its evaluators are ready", async () => {
  const { pool, boot } = setUp();
  pool.warmUp();
  const warm = pool.untilWarm().then(() => "warm");
  expect(await Promise.race([warm, idle()])).toBeUndefined();
  await boot();
  expect(await warm).toBe("warm");
});

test("a namespace has one evaluator, and all namespaces together leave one to cluster policies", async () => {
  const { run, running, boot } = setUp();
  for (const [source, namespace] of [["a1", "a"], ["a2", "a"], ["b1", "b"], ["c1", "c"], ["cluster"]])
    run(source, namespace);
  await boot();
  expect(running()).toEqual(["a1", "b1", "cluster"]);
});

test.each([
  ["their own policies", (namespace) => ({ namespace })],
  ["one cluster policy", (objectNamespace) => ({ objectNamespace })],
])("namespaces are served in rotation for %s", async (_, callerIn) => {
  const { pool, started, boot } = setUp();
  const finished = [];
  for (const namespace of [..."aaaaaabbbbbb", "c"])
    pool.run({ source: "same" }, callerIn(namespace)).then(() => finished.push(namespace));
  await boot();
  await boot();
  for (let round = 0; round < 2; round++) {
    for (const evaluator of started.filter(({ source }) => source)) evaluator.finish();
    await idle();
  }
  expect(finished).toContain("c");
  expect(finished.length).toBeLessThanOrEqual(4);
});

test("a program that has ended an evaluator is refused at once for 30 s, in that namespace alone", async () => {
  const { pool, started, clock, running, boot } = setUp();
  const run = (objectNamespace) => pool.run({ source: "loop" }, { namespace: objectNamespace, objectNamespace });
  const [, queued] = [run("lab"), run("lab")];
  await boot();
  started[0].finish({ type: "problem", problem: "too slow", endedEvaluator: true });
  for (const outcome of [await queued, await run("lab")]) expect(outcome.problem).toContain("too slow a moment ago");
  run("shop");
  await clock.advance(30_000);
  run("lab");
  await boot();
  expect(running()).toEqual(["loop", "loop"]);
});

test("one cluster policy's program cannot take every evaluator", async () => {
  const { run, running, boot } = setUp();
  for (const source of ["loop", "loop", "loop", "other"]) run(source);
  await boot();
  expect(running()).toEqual(["loop", "loop", "other"]);
});

test("a namespace that has had an evaluator killed waits for the replacement, and leaves the spare alone", async () => {
  const { pool, started, run, running, boot } = setUp();
  pool.warmUp();
  run("first", "lab");
  run("second", "lab");
  await boot();
  started[0].kill();
  started[0].finish();
  await idle();
  expect(running()).toEqual([]);
  await boot();
  expect(running()).toEqual(["second"]);
});

test("an evaluator that dies while idle is replaced", async () => {
  const { pool, started, boot } = setUp();
  pool.warmUp();
  await boot();
  started[0].kill();
  await idle();
  expect(started.filter(({ usable }) => usable)).toHaveLength(2);
});

test("a job whose caller has given up is never run", async () => {
  const { run, running, boot } = setUp();
  const controller = new AbortController();
  const failure = failureOf(run("late", undefined, controller.signal));
  controller.abort("over");
  await boot();
  expect([await failure, running()]).toEqual(["over", []]);
});

test("a namespace's full queue refuses its next job at once, and nobody else's", async () => {
  const { run, running, boot } = setUp();
  for (let count = 0; count < 256; count++) run("flood", "lab");
  expect((await failureOf(run("flood", "lab"))).message).toContain("256 CUE evaluations are already waiting");
  run("other", "shop");
  await boot();
  expect(running()).toEqual(["flood", "other"]);
});

test("when evaluators cannot start, jobs fail and no more are started", async () => {
  const { pool, started, run } = setUp();
  pool.warmUp();
  const failure = failureOf(run("a"));
  for (const { boot } of started) boot.reject(new Error("no worker"));
  expect((await failure).message).toBe("no worker");
  await idle();
  expect(started).toHaveLength(2);
});

test("closing ends every evaluator and fails the jobs in hand", async () => {
  const { pool, started, run, boot } = setUp();
  const failures = [run("a", "lab"), run("b", "lab")].map(failureOf);
  await boot();
  await pool.close();
  for (const failure of [...failures, failureOf(run("c"))]) expect((await failure).message).toContain("closed");
  expect(started.filter(({ usable }) => usable)).toEqual([]);
});
