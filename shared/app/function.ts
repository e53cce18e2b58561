import type { Webhook } from "../admission/webhook.ts";
import type { Kind } from "../cluster/kind.ts";
import type { KubeObject } from "../cluster/object.ts";
import { ifServed, type Reader } from "../cluster/reader.ts";
import type { Runtime } from "../cluster/runtime.ts";
import type { Reconciler } from "../reconcile/reconciler.ts";
import type { Env } from "../runtime/settings.ts";
import type { Operations } from "./operations.ts";

/** One unit of deployment: what is served under `/<name>`. */
export interface MeshFunction {
  name: string;
  reconcilers?: readonly Reconciler[];
  webhook?: Webhook;
  /**
   * The CRDs of the function's own kinds. An install creates those that the cluster lacks. Of several with one name, the
   * first is the default.
   */
  crds?(): Promise<readonly KubeObject[]>;
  /** For `doctor`, `sync --adopt` and `uninstall`. It is a promise so that a server need not load that code. */
  operations?(): Promise<Operations>;
  /** Loads what the webhook needs to answer promptly. An installed replica is not ready before this has resolved. */
  prepare?(): Promise<void>;
  /** Stops whatever the function keeps between requests, such as a watch or child processes. */
  close?(): Promise<void>;
}

/** Builds a function, checking its own settings in `env`. It does no I/O. */
export type FunctionFactory = (runtime: Runtime, env: Env) => MeshFunction;

/** The kinds that the function exists for, and that the cluster does not serve. */
export async function listMissingInputs(reader: Reader, { reconcilers }: MeshFunction): Promise<Kind[]> {
  const watches = reconcilers?.[0]?.watches ?? [];
  const inputs = watches.filter(({ seeds, optional }) => seeds && !optional).map(({ kind }) => kind);
  const answers = await Promise.all(inputs.map((kind) => ifServed(reader.exists(kind))));
  return inputs.filter((_, index) => answers[index] === undefined);
}
