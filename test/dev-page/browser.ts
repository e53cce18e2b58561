/** Suites that drive a real Chromium, which can reach nothing but 127.0.0.1. */
import { afterAll, afterEach, beforeAll, describe, test } from "bun:test";
import { chromium } from "playwright-core";
import { CLI_TIMEOUT_MS } from "../support/cli.ts";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];
const NEEDS = "needs Chromium: put it on the PATH, or its path in MESHWRIGHT_TEST_CHROMIUM";
const OFF_THE_NETWORK = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"];

/** `body` is given `open(url)`, which yields the page, its errors, and every URL that it has asked for. */
export function browserSuite(name: string, body): void {
  const executablePath = process.env.MESHWRIGHT_TEST_CHROMIUM || NAMES.map((each) => Bun.which(each)).find(Boolean);
  if (!executablePath) {
    console.warn(`Skipped "${name}", which ${NEEDS}.`);
    test.skip(name, () => {});
    return;
  }

  describe(name, () => {
    let browser;
    beforeAll(async () => {
      browser = await chromium.launch({ executablePath, args: OFF_THE_NETWORK });
    }, CLI_TIMEOUT_MS);
    afterEach(() => Promise.all(browser.contexts().map((context) => context.close())), CLI_TIMEOUT_MS);
    afterAll(() => browser?.close(), CLI_TIMEOUT_MS);

    body(async (url) => {
      const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
      const [errors, requests] = [[], []];
      page.setDefaultTimeout(CLI_TIMEOUT_MS / 2);
      page.on("pageerror", (error) => errors.push(error.message));
      page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
      page.on("request", (request) => requests.push(request.url()));
      await page.goto(url);
      return { page, errors, requests };
    });
  });
}
