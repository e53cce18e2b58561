/** Meshwright as it is shipped: the image's executable with a pod's credentials, and the package's bundle for commands. */
import { cpSync, mkdirSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { $ } from "bun";
import { stringify } from "yaml";
import { removeLater } from "../support/api-server/daemon.ts";
import { createAuthority } from "../support/tls.ts";

const ROOT = join(import.meta.dir, "../..");
const POD_CREDENTIALS = "/var/run/secrets/kubernetes.io/serviceaccount";

/** An API server on loopback. */
export interface Api {
  url: string;
  ca: string;
  token: string;
}

export const bundleCommand = (folder: string) => [
  process.execPath,
  "--no-install",
  "--no-env-file",
  join(folder, "dist/cli/main.js"),
];

export class Product {
  readonly folder = mkdtempSync(join(tmpdir(), "meshwright-bench-"));
  readonly env = { BUN_RUNTIME_TRANSPILER_CACHE_PATH: "0" };
  readonly #remove = removeLater(this.folder);
  /** What every server of the benchmark presents, and the authority that signed it. */
  readonly tls = this.#certify();

  async build(): Promise<void> {
    for (const path of ["cli", "functions", "shared", "package.json", "tsconfig.json"]) {
      cpSync(join(ROOT, path), join(this.folder, path), { recursive: true });
    }
    symlinkSync(join(ROOT, "node_modules"), join(this.folder, "node_modules"));

    // The one change to the source. A kubeconfig would load a library that no pod loads.
    const locator = join(this.folder, "shared/cluster/live/locate.ts");
    const source = readFileSync(locator, "utf8");
    if (!source.includes(POD_CREDENTIALS)) throw new Error(`${locator} no longer names ${POD_CREDENTIALS}`);
    writeFileSync(locator, source.replace(POD_CREDENTIALS, "account"));
    await $`npm run --silent bundle -- --target bun && npm run --silent compile`.cwd(this.folder).quiet();
  }

  command(...args: string[]): string[] {
    return [...bundleCommand(this.folder), ...args];
  }

  serve(name: string, port: number, ...args: string[]): string[] {
    return [join(this.folder, "dist/bin/meshwright"), "serve", name, "--host=127.0.0.1", `--port=${port}`, ...args];
  }

  /** The working folder and the variables of a pod in that cluster. */
  pod({ url, ca, token }: Api, settings = {}) {
    const cwd = mkdtempSync(join(this.folder, "pod-"));
    mkdirSync(join(cwd, "account"));
    writeFileSync(join(cwd, "account/ca.crt"), ca);
    writeFileSync(join(cwd, "account/token"), token);
    const { hostname, port } = new URL(url);
    return { cwd, env: { ...this.env, KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port, ...settings } };
  }

  /** Gives the file's path. */
  writeManifests(name: string, objects: object[]): string {
    const file = join(this.folder, name);
    writeFileSync(file, objects.map((object) => stringify(object, { aliasDuplicateObjects: false })).join("---\n"));
    return file;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#remove();
  }

  #certify() {
    const authority = createAuthority();
    const { cert, key } = authority.issue();
    const [certFile, keyFile] = ["tls.crt", "tls.key"].map((name) => join(this.folder, name));
    writeFileSync(certFile, cert);
    writeFileSync(keyFile, key);
    return { ca: authority.ca, cert, key, certFile, keyFile };
  }
}
