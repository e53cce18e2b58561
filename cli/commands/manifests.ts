import { readFile } from "node:fs/promises";
import { basename, relative, sep } from "node:path";
import { createApp } from "../../shared/app/app.ts";
import type { MeshFunction } from "../../shared/app/function.ts";
import { formatApiVersion } from "../../shared/cluster/kind.ts";
import { MemoryCluster } from "../../shared/cluster/memory/memory-cluster.ts";
import { installConfigurations, installNamespace, installObjects } from "../../shared/deploy/install.ts";
import type { InstallOptions } from "../../shared/deploy/options.ts";
import { InputError } from "../../shared/offline/input-error.ts";
import { listWatches } from "../../shared/reconcile/reconciler.ts";
import { messageOf } from "../../shared/runtime/logger.ts";
import { UsageError } from "../exit.ts";
import { selectFunctions } from "../functions.ts";
import type { ObjectFormat } from "../options.ts";
import { printObjects } from "../report.ts";

export interface ManifestsOptions {
  module?: string[];
  output: ObjectFormat;
  webhooks?: boolean;
  set?: string[];
  apiVersion?: string[];
  optionalKinds?: boolean;
  directAdapters?: boolean;
  skipCrds?: boolean;
  certManager?: boolean;
  caFile?: string;
  image?: string;
  adapterImage?: string;
}

/** Ours, apart from those that only make sense on this machine. */
const CARRIED = /^(?:AUTH_PROVIDER$|MESHWRIGHT_(?!CLUSTER$|TEST_))/;
/** Knative sets these, and refuses a Service that does. */
const RESERVED = /^(?:PORT|K_SERVICE|K_CONFIGURATION|K_REVISION)$/;

export async function manifests(names: string[], flags: ManifestsOptions): Promise<void> {
  const { module: modules = [], apiVersion: apiVersions = [], set = [] } = flags;
  const settings = { ...carriedSettings(), ...Object.fromEntries(set.map(parseSetting)) };
  // A module's factory is first called to learn its name, and may need its settings even then.
  Object.assign(process.env, settings);
  const app = createApp(await selectFunctions(names, modules), { cluster: new MemoryCluster() });
  await app.close();
  requireWatched(apiVersions, app.functions);

  const caBundle = flags.caFile && (await readAuthority(flags.caFile));
  const options: InstallOptions = {
    ...flags,
    settings,
    apiVersions,
    crdVersions: apiVersions,
    caBundle,
    modules: modules.map(pathInImage),
  };
  const configurations = app.functions.flatMap((meshFunction) => installConfigurations(meshFunction, options));
  if (flags.webhooks) return printObjects(configurations, flags.output);

  const objects = app.functions.flatMap((meshFunction) => installObjects(meshFunction, options));
  printObjects([installNamespace(options), ...objects], flags.output);
}

function carriedSettings(): Record<string, string> {
  const carried = Object.entries(process.env).flatMap(([name, value]) =>
    CARRIED.test(name) && value ? [[name, value] as const] : [],
  );
  return Object.fromEntries(carried.sort());
}

function parseSetting(text: string): [string, string] {
  const [, name, value = ""] = /^([A-Za-z_]\w*)=(.*)$/s.exec(text) ?? [];
  if (!name) throw new UsageError("--set takes NAME=VALUE");
  if (RESERVED.test(name)) throw new UsageError(`--set cannot change ${name}, which Knative sets`);
  return [name, value];
}

/** A version that matched nothing would leave the sources on one that the cluster lacks. */
function requireWatched(apiVersions: readonly string[], functions: readonly MeshFunction[]): void {
  const kinds = functions.flatMap(({ reconcilers = [] }) => reconcilers.flatMap(listWatches)).map(({ kind }) => kind);
  const known = new Set(kinds.flatMap((kind) => kind.versions.map((version) => formatApiVersion(kind, version))));
  const unknown = apiVersions.find((apiVersion) => !known.has(apiVersion));
  if (unknown) throw new UsageError(`no function watches ${unknown}; choose from ${[...known].sort().join(", ")}`);
}

/** Only the certificates, since a key may share their file and a configuration is no secret. */
async function readAuthority(file: string): Promise<string> {
  const text = await readFile(file, "utf8").catch((error) => {
    throw new InputError(file, messageOf(error));
  });
  const certificates = text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
  if (!certificates) throw new InputError(file, "it holds no certificate in PEM form");
  return Buffer.from(`${certificates.join("\n")}\n`).toString("base64");
}

/** The image is expected to hold the file where this folder does, or at the top if it lies outside. */
function pathInImage(file: string): string {
  const steps = relative(process.cwd(), file).split(sep);
  return steps[0] === ".." ? basename(file) : steps.join("/");
}
