/** The kustomizations in the manual, built as a reader would save them. */
import { describe, expect, test } from "bun:test";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { version } from "../../package.json" with { type: "json" };
import { COMPONENTS } from "../../shared/deploy/components.ts";
import { missingPrograms } from "../support/api-server/programs.ts";
import { folderWith, ROOT } from "../support/cli.ts";
import { ALL_COMPONENTS } from "./declarations.ts";
import { build, containerOf, ofKind, TREE, workloadsOf } from "./support.ts";

const manual = ["install", "install-options"]
  .map((page) => readFileSync(join(ROOT, `docs/${page}.md`), "utf8"))
  .join("");

function buildExample(name: string) {
  const files = [...manual.matchAll(/```yaml\n# (\S+)\n(.*?)```/gs)].map(([, path, text]) => [path, text]);
  const folder = folderWith(Object.fromEntries(files));
  cpSync(TREE, join(folder, "knative"), { recursive: true });
  return build(join(folder, name));
}

test("the manual names every component and alert", () => {
  // The manual gives the rule by which the components for optional kinds are named.
  const isDerived = (name: string) => name in ALL_COMPONENTS && !(name in COMPONENTS);
  for (const name of readdirSync(join(TREE, "components"))) {
    expect(manual).toContain(isDerived(name) ? "`FUNCTION-RESOURCE`" : `\`${name}\``);
  }
  const alerts = readFileSync(join(TREE, "alerts.yaml"), "utf8").match(/(?<=alert: )\w+/g);
  expect(readFileSync(join(ROOT, "docs/monitoring.md"), "utf8").match(/(?<=^\| `)Meshwright\w+/gm)).toEqual(alerts);
});

describe.skipIf(missingPrograms(["kubectl"]).length > 0 && !process.env.CI)("the manual's kustomization", () => {
  test("for a setting reaches each of our containers once, and not Knative's adapter", async () => {
    for (const { name, env } of workloadsOf(await buildExample("my-install")).map(containerOf)) {
      const given = env.filter((variable) => variable.name === "MESHWRIGHT_HTTP_ALLOW");
      expect(given).toHaveLength(name === "meshwright" ? 1 : 0);
    }
  });

  test("for the image names it in each of our containers", async () => {
    const ours = workloadsOf(await buildExample("with-image"))
      .map(containerOf)
      .filter(({ name }) => name === "meshwright");
    expect(new Set(ours.map(({ image }) => image))).toEqual(new Set([`registry.example/meshwright:${version}`]));
  });

  test("for the network leaves one range of addresses", async () => {
    const callers = ofKind(await buildExample("narrow-network"), "NetworkPolicy").flatMap(
      ({ spec }) => spec.ingress[0].from,
    );
    expect(callers.flatMap(({ ipBlock }) => ipBlock?.cidr ?? [])).toEqual(["192.0.2.0/28", "192.0.2.0/28"]);
  });
});
