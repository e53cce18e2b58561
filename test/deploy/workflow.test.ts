import { expect, test } from "bun:test";
import { describeWithTools, PATH_WITH_TOOLS } from "../support/build-tools.ts";
import { Child, ROOT } from "../support/cli.ts";

describeWithTools("the release workflow", () => {
  test("passes actionlint", async () => {
    const child = new Child(["actionlint", ".github/workflows/release.yaml"], {
      cwd: ROOT,
      env: { PATH: PATH_WITH_TOOLS },
    });
    expect(await child.exited, child.stdout + child.stderr).toBe(0);
  });
});
