import { afterAll, describe, expect, setDefaultTimeout, test } from "bun:test";
import fc from "fast-check";
import { CueError } from "../../../functions/override-policy/cue/cue.ts";
import { createCue } from "../../../functions/override-policy/cue/evaluator.ts";
import { createOutbound } from "../../../functions/override-policy/outbound/guarded.ts";
import { NotAllowedError } from "../../../functions/override-policy/outbound/outbound.ts";
import { ManualClock } from "../../support/clock.ts";
import { failureOf, MARKER, mockServers } from "../outbound/mock-server.ts";

setDefaultTimeout(120_000);

const serve = mockServers();
const clock = new ManualClock();
const origins = [];
const cue = createCue(createOutbound({ origins, namespaces: [] }, clock), clock);
afterAll(() => cue.close());

const evaluate = (source, object = {}, caller = {}) => cue.evaluate(source, { object }, "out", caller);

describe("evaluation", () => {
  test.each([
    ["a tag", "object: _ @tag(object)\nout: object.name"],
    [
      "a package and imports",
      '// c\n@a(b)\npackage p\n\nimport "strings"\nimport (\n\t// )\n\tl "list"\n)\nobject: _\nout: strings.Join(l.Take([object.name, "x"], 1), "")',
    ],
    ["clauses on one line", 'package p, import "strings", object: _, out: strings.ToLower(object.name)'],
    ["an unused import", 'import "strings"\nobject: _\nout: object.name'],
    [
      "a byte order mark and CRLF",
      '\ufeffimport "strings"\r\nobject: _\r\nout: """\r\n\t\\(strings.ToLower(object.name))\r\n\t"""\r\n',
    ],
    ["a last line that is a comment", "object: _\nout: object.name // }"],
    ["fields named like our own", "object: _\nresult: 1\n_policy: object.name\nv0: _policy\nout: v0"],
    ["a field that is not concrete", "object: _\nspare: string\nout: object.name"],
    ["a conditional output", "object: _\nif object.name != _|_ {\n\tout: object.name\n}"],
  ])("a source may have %s", async (_, source) => {
    expect(await evaluate(source, { name: "web" })).toBe("web");
  });

  test("an output that the source does not yield is undefined", async () => {
    expect(await evaluate('object: _\nif object.name == "db" {out: 1}', { name: "web" })).toBeUndefined();
  });

  test("any JSON comes back as it went in", async () => {
    const text = fc.string({
      unit: fc.oneof(
        fc.constantFrom("\\(", '"', "\ufeff", "_", "#", "\\", "}"),
        fc.string({ unit: "binary", maxLength: 1 }),
      ),
    });
    const scalar = fc.oneof(text, fc.integer(), fc.constantFrom(null, true, 1e21, 1.5e-7));
    const objects = fc.dictionary(text, fc.oneof(scalar, fc.array(scalar), fc.dictionary(text, scalar)));
    for (const object of fc.sample(objects, { seed: 5, numRuns: 40 })) {
      expect(await evaluate("object: _\nout: object", object)).toEqual(object);
    }
  });

  test.each([
    ['out: object.data.key & "a"', "out: conflicting values"],
    ['out: 1\nother: object.data.key & "a"', "other: conflicting values"],
    ["out: object & 1", "out: conflicting values"],
    ["out: object.data.key + 1", "out: invalid operands"],
    ['out: object.data.key & =~"^a"', "out: invalid value"],
    ["out: object.data.missing", "out: undefined field missing; test for it with != _|_"],
    ["out: {if object.data.missing == 1 {a: 1}}", "out: undefined field missing; test for it with != _|_"],
    ["out: object[object.data.key]", "out: undefined field; test for it with != _|_"],
    ['out: "\\(object.data.key)": 1 & 2', "out: conflicting values"],
    ["out: strconv.Atoi(object.data.key)", "error in call to strconv.Atoi"],
    ["out: [{value: string}]", "out.0.value: the value is not concrete"],
  ])("%s is an error that quotes no input", async (line, message) => {
    const error = await failureOf(evaluate(`import "strconv"\nobject: _\n${line}`, { data: { key: MARKER } }));
    expect(error).toBeInstanceOf(CueError);
    expect(error.message).toBe(message);
  });
});

describe("the check at admission", () => {
  test.each([
    ["out: 1 +", "expected operand"],
    ["out: 1 } x: {", "expected 'EOF', found '}'"],
    ["out: nothing", 'reference "nothing" not found'],
    ["out: result", 'reference "result" not found'],
    ['import "example.com/x"\nout: x.y', "example.com/x"],
    ['import run "tool/exec"\nout: run.Run', "tool packages may not be imported"],
    ["out: 1\nout: 2", "out: conflicting values 2 and 1"],
    [`out: "${MARKER}"\nout: 2`, "out: conflicting values"],
    [`out: 1 "${MARKER}"`, "missing ','"],
    [`out: "${"x".repeat(65_536)}"`, "the source is over 64 KiB"],
  ])("refuses a source that is wrong whatever its inputs, and so does evaluation (%#)", async (source, problem) => {
    const checked = await cue.check(source, {});
    expect(checked).toEqual({ problem: expect.stringContaining(problem), fields: [] });
    expect(checked.problem).not.toContain(MARKER);
    expect(await failureOf(evaluate(source))).toBeInstanceOf(CueError);
  });

  test("lists the top-level fields, conditional ones included, and takes no nested one or text for them", async () => {
    const source = `object: _ @tag(object)
      // comment: 1
      "quoted": "inside: \\(object.labels["a"]) {"
      optional?: {nested: [{deep: 1}]}
      chain: link: #"raw": {"#
      if object.kind == "Pod" {
        patches: []
      }
      last: 1`;
    expect(await cue.check(source, {})).toEqual({
      fields: ["object", "quoted", "optional", "chain", "patches", "last"],
    });
  });

  test.each([
    'a: ["\\(strings.TrimPrefix(object.url, "https://"))"]',
    'a: "\\(strings.Trim(object.name, "[(")) \\("\\("{")")"',
    'a: #"\\#(strings.Trim(object.name, "#{")) \\( " "#',
    'a: """\n  "{ \\(strings.Trim(object.name, "["))\n  """',
  ])("is not misled by the quotes inside an interpolation: %s", async (line) => {
    const source = `import "strings"\nobject: _\n${line}\nif object.kind == "Pod" {out: 1}`;
    expect(await cue.check(source, {})).toEqual({ fields: ["object", "a", "out"] });
  });

  test("finds the fields of an embedded definition", async () => {
    expect((await cue.check("#Rule: {out: 1}\n#Rule", {})).fields).toContain("out");
  });
});

describe("processing.http", () => {
  async function service() {
    const server = await serve(() => ({ zone: "eu", frozen: true, key: MARKER }));
    origins.push(server.origin);
    return server;
  }
  const calling = (origin, rest, request = "{}") => `object: _
    processing: {
      output: {zone?: string}
      http: {method: "POST", url: "${origin}/pods/\\(object.name)", request: ${request}}
    }
    ${rest}`;

  test("makes one call and unifies its answer", async () => {
    const { origin, requests } = await service();
    expect(await evaluate(calling(origin, "out: processing.output.zone", '{body: "{}"}'), { name: "web" })).toBe("eu");
    expect(requests).toMatchObject([{ url: "/pods/web", body: "{}", headers: { "content-type": "application/json" } }]);
  });

  test("works as the manual shows", async () => {
    const { origin } = await service();
    const manual = await Bun.file(`${import.meta.dir}/../../../docs/override-policy-services.md`).text();
    const source = /```cue\n(.*?)```/s.exec(manual)[1].replace("https://cmdb.example.com", origin);
    const verdict = await cue.evaluate(source, { object: { metadata: { namespace: "shop" } } }, "validate", {});
    expect(verdict).toEqual({ valid: false, reason: "the namespace is frozen" });
  });

  test("may decide a top-level condition", async () => {
    const { origin } = await service();
    expect(await evaluate(calling(origin, 'if processing.output.zone == "eu" {out: 1}'), { name: "web" })).toBe(1);
  });

  test("sends the source's own headers in place of the default", async () => {
    const { origin, requests } = await service();
    await evaluate(calling(origin, "out: 1", '{header: {"X-A": "1", "X-B": ["2"]}}'), { name: "web" });
    expect(requests[0].headers).toMatchObject({ "x-a": "1", "x-b": "2" });
    expect(requests[0].headers).not.toHaveProperty("content-type");
  });

  test("keeps the answer out of an error", async () => {
    const { origin } = await service();
    const error = await failureOf(evaluate(calling(origin, "out: processing.output.key & 1"), { name: "web" }));
    expect(error.message).toBe("out: conflicting values");
  });

  test("is not made by a check, nor for a namespace that is not listed", async () => {
    const { origin, requests } = await service();
    const source = calling(origin, "out: 1");
    expect((await cue.check(source, {})).problem).toBeUndefined();
    expect(await failureOf(evaluate(source, { name: "web" }, { namespace: "shop" }))).toBeInstanceOf(NotAllowedError);
    expect(requests).toEqual([]);
  });

  test("is made wherever the source declares it", async () => {
    const { origin } = await service();
    const source = `_rule: {
        processing: http: {method: "GET", url: "${origin}"}
        out: processing.output.frozen != _|_
      }
      _rule`;
    expect(await evaluate(source)).toBe(true);
  });

  test("is refused without naming a host that came from the object", async () => {
    const source = 'object: _\nprocessing: http: {method: "GET", url: "http://\\(object.host)"}\nout: 1';
    const error = await failureOf(evaluate(source, { host: MARKER }));
    expect(error).toEqual(new NotAllowedError("processing.http: the URL that was computed may not be called"));
  });

  test("names the field that it lacks", async () => {
    const error = await failureOf(evaluate('processing: http: method: "GET"\nout: 1'));
    expect(error.message).toStartWith("processing.http: url:");
  });
});
