import { expect, setDefaultTimeout, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { printable } from "../../cli/graph/graph.ts";
import { httpRoute, istioPolicy, service, stream, target } from "../graph/manifests.ts";
import { marketplace } from "../graph/marketplace.ts";
import { AWKWARD, example } from "../graph/support.ts";
import { CLI_TIMEOUT_MS, folderWith, servers } from "../support/cli.ts";
import { browserSuite } from "./browser.ts";

setDefaultTimeout(CLI_TIMEOUT_MS);

const read = (name) => readFileSync(join(example("graph"), name), "utf8");

browserSuite("the home page in Chromium", (open) => {
  const start = servers();

  test("from the bundle, it explains a request, and follows each save without loading again", async () => {
    const shop = read("shop.yaml");
    const cwd = folderWith({ "shop.yaml": shop, "workloads.yaml": read("workloads.yaml") });
    const save = (text) => writeFileSync(join(cwd, "shop.yaml"), text);
    const dev = await start(["dev", "-f", "."], { cwd, runtime: "node" });
    const { page, errors, requests } = await open(dev.url);
    const sees = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
    await sees("#graph .heading", "2 unprotected");
    await sees("#findings", "HTTPRoute office/admin");

    await page.getByLabel("From").fill("shop/api");
    await page.getByLabel("To", { exact: true }).fill("shop/db");
    await page.getByLabel("Port").fill("6432");
    await page.getByLabel("Method").fill("");
    await page.getByRole("button", { name: "Explain" }).click();
    await sees(".verdict strong", "deny");
    expect(await page.locator(".steps").innerText()).toMatch(/TrafficTarget shop\/db\s+shop\.yaml:\d+/);
    expect(await page.locator(".card.chain").getAttribute("data-card")).toBe("ServiceAccount shop/db");

    const input = 'details[data-id="TrafficTarget shop/db"]';
    await page.click(`${input} summary`);
    await page.getByLabel("Path").fill("/half-typed");
    save(shop.replace("ports: [5432]", "ports: [6432]"));
    await sees(".verdict strong", "allow");
    await sees(".mesh .label", ":6432");
    await sees(`${input} pre`, '"6432"');
    await sees("#events", "AuthorizationPolicy shop/smi-db changed");
    expect(await page.getByLabel("Path").inputValue()).toBe("/half-typed");

    save("kind: [");
    await sees(".alert", /last good state.*shop\.yaml:\d+: not valid YAML/s);
    await sees(".verdict strong", "allow");
    save(shop);
    await sees(".verdict strong", "deny");
    expect(await page.locator(".alert").count()).toBe(0);

    await page.getByText("Through a gateway").click();
    await page.getByLabel("URL").fill("http://api.shop.example/orders");
    await page.keyboard.press("Enter");
    await sees(".verdict strong", "external");

    expect(errors).toEqual([]);
    expect(requests.filter((url) => !url.startsWith(`${dev.url}/`))).toEqual([]);
    expect(await dev.stop()).toBe(0);
    await sees("#pulse", "not answering");
  });

  test("fifty services show their names from afar, their policies up close, and narrow at a click", async () => {
    const dev = await start(["dev", "-f", "."], { cwd: folderWith({ "market.yaml": marketplace() }) });
    const { page, errors } = await open(dev.url);
    const card = page.locator('[data-card="ServiceAccount payments/ledger"]');
    await page.waitForSelector(".mesh.distant");
    expect(await card.locator("text:visible").allTextContents()).toEqual(["ledger"]);

    await card.hover();
    const lit = await page.locator(".card.lit text.far[font-weight]").allTextContents();
    expect(lit.sort()).toEqual(["ledger", "ledger-db", "payments", "refunds"]);

    for (let step = 0; step < 3; step++) await page.getByLabel("Zoom in").click();
    await page.waitForSelector(".stage > .mesh:not(.distant)");
    expect(await card.locator("text:visible").allTextContents()).toContain("TrafficTarget ledger");
    const overflowing = await page.$$eval(".card", (cards) =>
      cards.flatMap((each) => {
        const { right } = each.querySelector(".box").getBoundingClientRect();
        return [...each.querySelectorAll("text:not(.far)")]
          .filter((text) => text.getBoundingClientRect().right > right)
          .map((text) => text.textContent);
      }),
    );
    expect(overflowing).toEqual([]);

    await card.getByText("TrafficTarget ledger", { exact: true }).last().click();
    await page.waitForURL("**/?focus=TrafficTarget/payments/ledger");
    expect(await page.locator(".card").count()).toBe(5);
    expect(await page.locator("#inputs").innerText()).toContain("Generated: AuthorizationPolicy payments/smi-ledger");

    await page.setViewportSize({ width: 390, height: 800 });
    const boxOf = (selector) => page.locator(selector).first().boundingBox();
    expect((await boxOf("#findings")).y).toBeLessThan((await boxOf("#inputs")).y);
    expect((await boxOf(".pair pre")).width).toBeGreaterThan(300);
    expect(errors).toEqual([]);
  });

  test("users' names and messages stay text, in the page and in the SVG file", async () => {
    const objects = AWKWARD.flatMap((text, index) => [
      istioPolicy(`shop/own-${index}`, {
        rules: [{ from: [{ source: { principals: [text] } }], to: [{ operation: { methods: [text] } }] }],
      }),
      httpRoute(`shop/route-${index}`, "infra/edge", text, [text]),
      target(`shop/target-${index}`, [], { kind: "TCPRoute", name: text }),
    ]);
    const cwd = folderWith({ "<b>file<i>.yaml": stream([...service("shop/api"), ...objects]) });
    const dev = await start(["dev", "-f", "."], { cwd });
    const [markup] = AWKWARD;
    const query = new URLSearchParams({
      from: "shop/web",
      to: "shop/api",
      port: "80",
      method: "GET",
      headers: `x: </textarea>${markup}`,
    });
    const { page, errors } = await open(`${dev.url}/?${query}`);
    const expectOnlyText = async () => {
      expect(await page.locator("img[src=x], i, b:text-is('bold'), parsererror").count()).toBe(0);
      const ids = await page.$$eval("[data-card]", (cards) => cards.map((card) => card.getAttribute("data-card")));
      for (const text of AWKWARD) expect(ids).toContain(`Callers ${printable(text)}`);
    };

    await expectOnlyText();
    for (const region of ["#answer", "#findings", "#inputs"]) expect(await page.textContent(region)).toContain(markup);
    expect(await page.textContent("#findings")).toContain("<b>file<i>.yaml:");
    await page.goto(`${dev.url}/?${new URLSearchParams({ focus: `Callers/${markup}`, from: `">${markup}` })}`);
    expect(await page.getByLabel("From").inputValue()).toBe(`">${markup}`);
    expect(await page.textContent("[aria-current]")).toBe(`Callers/${markup}`);
    expect(errors).toEqual([]);

    await page.goto(`${dev.url}/graph.svg`);
    await expectOnlyText();
  });
});
