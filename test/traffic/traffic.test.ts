/** Runs suite.ts, the tests with real traffic, in a network of its own. See rig/rig.ts. */
import { expect, test } from "bun:test";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { HOW_TO_INSTALL, missingPrograms } from "../support/api-server/programs.ts";
import { isolated } from "./rig/network.ts";
import { missingMeshPrograms } from "./rig/program.ts";

const NAME = "real traffic through istiod, Envoy, Authorino and Limitador gets the expected answers";
const SUITE_TIMEOUT_MS = 30 * 60_000;

async function runSuite(file: string): Promise<void> {
  expect(missingMeshPrograms(), "missing from MESHWRIGHT_TEST_MESH_BIN").toEqual([]);
  expect(missingPrograms(["etcd", "kube-apiserver", "kubectl"]), HOW_TO_INSTALL).toEqual([]);
  expect(
    ["unshare", "ip", "nft"].filter((name) => !Bun.which(name)),
    "missing from PATH",
  ).toEqual([]);

  const only = process.env.MESHWRIGHT_TEST_MESH_ONLY;
  const suite = [process.execPath, "test", "--timeout=600000", join(import.meta.dir, file)];
  // A proxy setting would lead out of the namespace, and so nowhere.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/_proxy$/i.test(name)));
  const folder = mkdtempSync(join(tmpdir(), "meshwright-"));
  const child = Bun.spawn(isolated(only ? [...suite, "--pass-with-no-tests", "-t", only] : suite), {
    env: { ...env, TMPDIR: folder },
    stdio: ["ignore", "inherit", "inherit"],
  });
  expect(await child.exited.finally(() => rmSync(folder, { recursive: true }))).toBe(0);
}

if (process.env.MESHWRIGHT_TEST_MESH_BIN) {
  test(NAME, () => runSuite("suite.ts"), SUITE_TIMEOUT_MS);
  test(
    "explain agrees with the real Envoy and ztunnel on every layer",
    () => runSuite("layers/suite.ts"),
    SUITE_TIMEOUT_MS,
  );
} else {
  console.warn("Skipped the tests with real traffic: MESHWRIGHT_TEST_MESH_BIN names no folder of programs.");
  test.skip(NAME, () => runSuite("suite.ts"));
}
