import { describe, expect, test } from "bun:test";
import { MAX_ALTERNATIVES, MAX_REGEX_LENGTH } from "../../functions/traffic-target/regex/alternatives.ts";
import { translateHeaderValue } from "../../functions/traffic-target/regex/header.ts";
import { translatePath } from "../../functions/traffic-target/regex/path.ts";

const { raw } = String;
const refusal = (cause: string) => ({ ok: false as const, problem: expect.stringContaining(cause) });

describe("a pathRegex, anchored at its start", () => {
  test.each(["", ".*", ".*$", "^.*$", "/a|.*"])("%j sets no limit", (regex) => {
    expect(translatePath(regex, "smi")).toEqual({ ok: true, value: { narrowed: false } });
  });

  test.each([
    ["/", ["/*"]],
    ["/api", ["/api*"]],
    ["^/api/.*", ["/api/*"]],
    ["/api.*$", ["/api*"]],
    ["/api$", ["/api"]],
    [raw`\/a\-b\.c\$`, ["/a-b.c$*"]],
    [raw`/a\\$`, ["/a\\"]],
    ["/api/?$", ["/api", "/api/"]],
    ["/api(/.*)?$", ["/api", "/api/*"]],
    ["/api(/|$)", ["/api", "/api/*"]],
    [raw`.*\.css$`, ["*.css"]],
    ["^/a$|^/b|/a$", ["/a", "/b*"]],
    ["/(buy|sell)/(?:now|later)$", ["/buy/now", "/buy/later", "/sell/now", "/sell/later"]],
    [raw`/(a\|b|c)$`, ["/a|b", "/c"]],
    ["/users/[^/]+/cart$", ["/users/{*}/cart"]],
    [raw`\/v1\.0\/[^\/]+\/.*`, ["/v1.0/{*}/{**}"]],
    ["/(users|teams)/[^/]+", ["/users/{*}", "/users/{*}/{**}", "/teams/{*}", "/teams/{*}/{**}"]],
  ])("%s becomes %j", (regex, paths) => {
    expect(translatePath(regex, "smi")).toEqual({ ok: true, value: { paths, narrowed: false } });
  });

  test.each([
    ["/pkg.Cart/Add$", ["/pkg.Cart/Add"]],
    [".*.css$", ["*.css"]],
    ["/api/*", ["/api/*"]],
    ["/*", ["/*"]],
    ["/api(/.*)?", ["/api", "/api/*"]],
    ["/a$|/b.c$", ["/a", "/b.c"]],
  ])("%s is narrowed to %j", (regex, paths) => {
    expect(translatePath(regex, "smi")).toEqual({ ok: true, value: { paths, narrowed: true } });
  });

  test.each([
    raw`/orders/\d+`,
    "/n[0-9]$",
    "/api/.+",
    "/a/.*/b",
    ".*api.*",
    raw`.*\.js`,
    "/u/[^/]+/cart",
    "/u/x[^/]+$",
    "/a.b/[^/]+$",
    "(?i)/admin",
    raw`/x\?y=1`,
    raw`/x\*`,
    raw`/x/\{\*\}$`,
    "api",
    "*",
    "/api/*$",
    "/(a|b)?$",
    "/(a|)$",
    "/((a|b)|c)$",
    "/[a|b]",
    raw`/ok|/orders/\d+`,
    "/(unclosed",
    "/unopened)",
    "/trailing\\",
    "/line\nbreak",
  ])("%j is refused", (regex) => {
    expect(translatePath(regex, "smi")).toEqual(refusal("is no exact path"));
  });

  test.each(["/u/[^(/)]+$", "/u/[^(/|/)]+/.*", "/u/[^(?:/)]+"])("the class in %s holds no group", (regex) => {
    expect(translatePath(regex, "smi")).toEqual(refusal("is no exact path"));
  });

  test.each(["/a|", "|/a", "/a||/b", "^|/a"])("the stray bar in %s does not open every path", (regex) => {
    expect(translatePath(regex, "smi")).toEqual(refusal("empty alternative"));
  });
});

describe("a pathRegex in the narrow reading", () => {
  test.each([
    ["", undefined],
    [".*", undefined],
    ["/api", ["/api"]],
    ["/api$", ["/api"]],
    [raw`/cost\$`, ["/cost$"]],
    ["/a|/b/.*", ["/a", "/b/*"]],
    ["/api(/.*)?", ["/api", "/api/*"]],
    [raw`.*\.js`, ["*.js"]],
    ["/u/[^/]+", ["/u/{*}"]],
    ["/u/[^/]+/cart", ["/u/{*}/cart"]],
  ])("%j becomes %j", (regex, paths) => {
    expect(translatePath(regex, "narrow")).toEqual({ ok: true, value: { paths, narrowed: false } });
  });

  test("a glob is refused, since as a whole path it matches only slashes", () => {
    expect(translatePath("/api/*", "narrow")).toEqual(refusal("when read as ending in $"));
  });
});

describe("a header's regex", () => {
  test.each([
    ["beta", ["beta"]],
    ["^beta$", ["beta"]],
    ["beta|canary|beta", ["beta", "canary"]],
    [raw`shop/1\.(0|1).*`, ["shop/1.0*", "shop/1.1*"]],
    [raw`.*\.example\.com`, ["*.example.com"]],
    [raw`5\$`, ["5$"]],
    [".*", ["*"]],
  ])("%s becomes %j", (regex, values) => {
    expect(translateHeaderValue(regex)).toEqual({ ok: true, value: values });
  });

  test.each(["", "^$", "1.0", "(a.b|c)", ".+", ".*Android.*", "*", raw`a\*`, "^(.*?;)?(type=insider)(;.*)?$"])(
    "%j is refused",
    (regex) => expect(translateHeaderValue(regex)).toEqual(refusal("is no exact value")),
  );
});

describe("limits", () => {
  test("a regex may be as long as the limit and no longer", () => {
    expect(translatePath("/".padEnd(MAX_REGEX_LENGTH, "a"), "smi").ok).toBe(true);
    expect(translatePath("/".padEnd(MAX_REGEX_LENGTH + 1, "a"), "smi")).toEqual(refusal("is longer than"));
  });

  test("alternatives are counted before they are spelt out", () => {
    const atLimit = `/${"(a|b)".repeat(Math.log2(MAX_ALTERNATIVES))}`;
    expect(translatePath(atLimit, "smi")).toMatchObject({ value: { paths: { length: MAX_ALTERNATIVES } } });
    expect(translatePath(`${atLimit}|/c`, "smi")).toEqual(refusal("alternatives"));
    expect(translateHeaderValue("(a|b)".repeat(800))).toEqual(refusal("alternatives"));
  });

  test("a template is no longer than Envoy accepts", () => {
    const ofLength = (length: number) => `/${"a".repeat(length - "//{*}".length)}/[^/]+$`;
    expect(translatePath(ofLength(256), "smi").ok).toBe(true);
    expect(translatePath(ofLength(257), "smi")).toEqual(refusal("more than 256 characters"));
  });
});
