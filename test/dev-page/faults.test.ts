/** What a user does wrong, and what goes wrong around the page, in a real browser. */
import { expect, setDefaultTimeout, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { configMap, group, namespace, stampModule, target, stream as yamlStream } from "../cli/manifests.ts";
import { deployment, policy, selecting, stream, to } from "../explain/support.ts";
import { example } from "../graph/support.ts";
import { Child, CLI_TIMEOUT_MS, commandLine, eventually, folderWith, servers } from "../support/cli.ts";
import { liveSuite } from "../support/live.ts";
import { browserSuite } from "./browser.ts";

setDefaultTimeout(CLI_TIMEOUT_MS);

const read = (name) => readFileSync(join(example("graph"), name), "utf8");
const SHOP = { "shop.yaml": read("shop.yaml"), "workloads.yaml": read("workloads.yaml") };
const QUESTION = "?from=shop/api&to=shop/db&port=5432";
const seesOn = (page) => (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();

browserSuite("the page", (open) => {
  const start = servers();
  async function visit(files, query = "") {
    const cwd = folderWith(files);
    const dev = await start(["dev", "-f", "."], { cwd });
    const { page } = await open(`${dev.url}/${query}`);
    const ask = async (fields) => {
      for (const [label, value] of Object.entries(fields)) await page.getByLabel(label, { exact: true }).fill(value);
      await page.getByRole("button", { name: "Explain" }).click();
    };
    return { dev, page, ask, sees: seesOn(page), save: (name, text) => writeFileSync(join(cwd, name), text) };
  }

  test("shows each change beside the policy that made it", async () => {
    const { page } = await open((await start(["dev", "-f", example("override-policy")])).url);
    const textOf = (id, part = "") => page.locator(`details[data-id="${id}"] ${part}`).textContent();
    expect(await textOf("Deployment shop/web", ".changes")).toMatch(
      /OverridePolicy shop\/mirror.*replace \S+\/image = "mirror/,
    );
    expect(await textOf("OverridePolicy shop/mirror", "summary")).toContain("changes Deployment shop/web");
    expect(await textOf("ClusterValidatePolicy keep", "summary")).not.toContain("changed");
  });

  test("keeps the question on a narrower view, and says who can reach a card", async () => {
    const { page, ask, sees } = await visit(SHOP);
    await ask({ From: "shop/api ", To: " shop/db", Port: "5432" });
    await sees(".verdict strong", "allow");
    await page.locator(".places").getByText("shop").click();
    await page.waitForURL(/namespace=shop.*to=/);
    await page.locator('[data-card="ServiceAccount shop/db"] a').first().click();
    await sees("#reach", /Who can reach shop\/db.*shop\/api.*port 5432.*TrafficTarget shop\/db/s);
    await sees(".verdict strong", "allow");
    expect(await page.getByLabel("To", { exact: true }).inputValue()).toBe("shop/db");
  });

  test("helps with names, and names the route group that refuses a request", async () => {
    const { page, ask, sees } = await visit(SHOP);
    await ask({ From: "shop/api", To: "shpo/db" });
    await sees("#answer", "no such workload: shpo/db. Did you mean shop/db?");
    await ask({ From: "infra/edge", To: "shop/api" });
    await sees("#answer", "Did you mean infra/edge-istio?");
    expect(await page.locator('#accounts [value="infra/edge-istio"]').count()).toBe(1);
    await ask({ From: "infra/edge-istio", Method: "DELETE", Path: "/orders" });
    await sees(".steps", /HTTPRouteGroup shop\/\S+\s*shop\.yaml:\d+/);
  });

  test("refuses a malformed Service, lists a misspelt policy, and blames no file that was not edited", async () => {
    const nameless = "apiVersion: v1\nkind: ConfigMap\nmetadata: {}\n";
    const { page, sees, save } = await visit({ ...SHOP, "nameless.yaml": nameless }, QUESTION);
    save(
      "more.yaml",
      "apiVersion: v1\nkind: Service\nmetadata: { name: s, namespace: shop }\nspec: { ports: { port: 8080 } }\n",
    );
    await sees(".alert", /last good state.*more\.yaml:1: error: Service shop\/s: spec\.ports/s);
    save(
      "more.yaml",
      stream(
        policy("own", { ...selecting("db"), action: "ALOW" }),
        policy("dead", { action: "DENY", rules: [to({ methods: ["get"] })] }),
      ),
    );
    await sees("#findings li", /invalid-policy.*action.*AuthorizationPolicy shop\/own\s*more\.yaml:1/s);
    await sees("#findings li", /impossible-value.*more\.yaml:3/s);
    expect(await page.locator(".alert").count()).toBe(0);
  });

  test("says when the server hangs or is gone, and follows another that takes its place", async () => {
    const { dev, page, ask, sees, save } = await visit(SHOP, QUESTION);
    dev.signal("SIGSTOP");
    await sees("#pulse", "Not live");
    dev.signal("SIGCONT");
    save("shop.yaml", SHOP["shop.yaml"].replace("ports: [5432]", "ports: [6432]"));
    await sees(".verdict strong", "deny");
    await sees("#pulse", /^Live$/);

    await dev.stop();
    await ask({ Port: "6432" });
    await sees("#answer", "the server cannot be reached");
    expect(await page.locator(".verdict strong").count()).toBe(0);

    const cwd = folderWith({ "elsewhere/shop.yaml": SHOP["shop.yaml"] });
    const next = new Child([...commandLine(), "dev", "-f", "elsewhere", "--port", new URL(dev.url).port], { cwd });
    await sees("#source", "elsewhere").finally(() => next.stop());
  });

  test("puts the form first for the keyboard, passes over links that are not drawn, and keeps the focus", async () => {
    const many = Array.from({ length: 40 }, (_, index) => [
      deployment(`team-${index}/a-rather-long-name-of-a-program`, "default", { app: "a" }),
      policy(`team-${index}/own`, selecting("a")),
    ]);
    const { page, sees, save } = await visit({ "in.yaml": stream(...many) });
    await page.setViewportSize({ width: 390, height: 800 });
    for (let press = 0; press < 3; press++) await page.keyboard.press("Tab");
    expect(await page.evaluate(() => document.activeElement.name)).toBe("from");

    await page.waitForSelector(".mesh.distant");
    expect(await page.locator('.card a[data-id^="AuthorizationPolicy"]:not([tabindex="-1"])').count()).toBe(0);
    const card = page.locator('[data-card="ServiceAccount team-7/default"]');
    expect(await card.locator("text:visible").allTextContents()).toEqual(["default", "team-7"]);
    expect(await card.textContent()).toContain("a-rather-long-name-of-a-program");

    await card.locator("a").first().focus();
    save("more.yaml", stream(deployment("lab/new", "new", { app: "new" })));
    await sees(".card", "new");
    expect(await page.evaluate(() => document.activeElement.dataset.id)).toBe("ServiceAccount team-7/default");
  });

  test("has tags with a contrast of 4.5 or more, in both schemes", async () => {
    const { page } = await visit(SHOP);
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      const ratios = await page.evaluate(() =>
        ["unprotected", "error", "warning", "conflict", "allow", "external", "note"].map((tone) => {
          const panel = document.querySelector(".panel");
          const style = getComputedStyle(
            panel.appendChild(Object.assign(document.createElement("span"), { className: `tag ${tone}` })),
          );
          const canvas = document.createElement("canvas").getContext("2d");
          const [behind, text] = [[getComputedStyle(panel).backgroundColor, style.backgroundColor], [style.color]].map(
            (layers) => {
              for (const fillStyle of layers) Object.assign(canvas, { fillStyle }).fillRect(0, 0, 1, 1);
              const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map(
                (value) => ((value / 255 + 0.055) / 1.055) ** 2.4,
              );
              return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
            },
          );
          return Math.max(behind / text, text / behind);
        }),
      );
      expect(Math.min(...ratios)).toBeGreaterThanOrEqual(4.5);
    }
  });
});

liveSuite("the page on a real API server", { crds: ["istio", "smi"], only: "project" }, (live) => {
  browserSuite("in Chromium", (open) => {
    const start = servers();
    const env = { KUBECONFIG: live.kubeconfig };
    const apply = (...documents) => live.kubectl(["apply", "-f", "-"], yamlStream(...documents));

    test("with a module runs only that module, and without one follows the cluster", async () => {
      await apply(namespace("shop"), group(), target(), configMap());
      const own = await start(["dev", "--cluster", "--module", "stamp.mjs"], {
        env,
        cwd: folderWith({ "stamp.mjs": stampModule }),
      });
      await own.says(/stamp: watching/);
      await eventually(async () =>
        expect(await live.kubectl(["get", "configmaps", "-n", "shop", "-o", "yaml"])).toContain("stamped"),
      );
      expect((await live.cluster.list(AuthorizationPolicy)).items).toEqual([]);
      expect([own.stderr.includes("traffic-target"), await own.stop()]).toEqual([false, 0]);

      const dev = await start(["dev", "--cluster"], { env });
      const { page, errors } = await open(
        `${dev.url}/?from=shop/web&to=shop/api&port=8080&method=POST&path=/orders&focus=ServiceAccount/shop/api`,
      );
      const sees = seesOn(page);
      await sees("#reach", /shop\/web.*GET, POST/s);
      await sees(".verdict strong", "allow");
      await apply(group({ methods: "GET" }));
      await sees(".verdict strong", "deny");
      await sees("#events", "HTTPRouteGroup shop/");
      expect(errors).toEqual([]);
    });
  });
});
