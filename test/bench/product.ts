/** Meshwright as its image runs it: the bundle, under Bun, with a pod's credentials. */
import { cpSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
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

export class Product {
  readonly folder = mkdtempSync(join(tmpdir(), "meshwright-bench-"));
  readonly env = { BUN_RUNTIME_TRANSPILER_CACHE_PATH: "0" };
  readonly #remove = removeLater(this.folder);
  /** What every server of the benchmark presents, and the authority that signed it. */
  readonly tls = this.#certify();

  async build(): Promise<void> {
    const dist = join(this.folder, "dist");
    await $`npm run --silent bundle -- --target bun --outdir ${dist}`.cwd(ROOT).quiet();
    cpSync(join(ROOT, "package.json"), join(this.folder, "package.json"));

    // The one change to the bundle. A kubeconfig would load a library that no pod loads.
    const files = [...new Bun.Glob("**/*.js").scanSync({ cwd: dist, absolute: true })];
    const readers = files.filter((file) => readFileSync(file, "utf8").includes(POD_CREDENTIALS));
    if (readers.length === 0) throw new Error(`the bundle no longer names ${POD_CREDENTIALS}`);
    for (const file of readers) writeFileSync(file, readFileSync(file, "utf8").replaceAll(POD_CREDENTIALS, "account"));
  }

  /** The image's entry point. */
  command(...args: string[]): string[] {
    return [process.execPath, "--no-install", "--no-env-file", join(this.folder, "dist/cli/main.js"), ...args];
  }

  serve(name: string, port: number, ...args: string[]): string[] {
    return this.command("serve", name, "--host=127.0.0.1", `--port=${port}`, ...args);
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
