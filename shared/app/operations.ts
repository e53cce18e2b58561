/** What a function declares for `doctor`, `sync --adopt` and `uninstall`, beyond what its reconcilers say. */

import type { Kind } from "../cluster/kind.ts";
import type { KubeObject } from "../cluster/object.ts";
import type { Reader } from "../cluster/reader.ts";
import type { HeldKind } from "../reconcile/finalizer-remover.ts";
import type { Reconciler } from "../reconcile/reconciler.ts";
import type { Fault } from "./fault.ts";

export type Check = (reader: Reader) => Promise<Fault[]>;

/** The operator that a function replaces. A Deployment is known as its own by either name. */
export interface Predecessor {
  name: string;
  /** The last part of its image's name. */
  image: string;
  deployment: string;
  /** It is a rival only on a cluster that serves this kind. By default, that is the kind of the function's inputs. */
  rivalFor?: Kind;
  /** The settings let the two run side by side, so only an adoption needs it stopped. */
  mayRun?: boolean;
}

/** What taking over needs besides a sweep. Each reconciler runs once, in this order. */
export interface Adoption {
  /** Whatever this finds stops the adoption before its first write. */
  obstacles?: Check;
  /** The sweep starts only if all their writes succeeded. */
  before?: readonly Reconciler[];
  after?: readonly Reconciler[];
  /** These run in place of `after` under `--force`. */
  afterForced?: readonly Reconciler[];
}

export interface Removal {
  /** The generated objects that are to be deleted. */
  deleted: readonly KubeObject[];
}

export interface Operations {
  /** For `doctor`, by name. */
  checks?: Readonly<Record<string, Check>>;
  /** For `doctor`, where only some objects of the function's input kinds ask anything of it. */
  hasPolicies?(reader: Reader): Promise<boolean>;
  /** For `sync --dry-run`, which runs them on the cluster as its writes would leave it. */
  dryRunChecks?: readonly Check[];
  predecessor?: Predecessor;
  adoption?: Adoption;
  /** Those that the function adds, and that nothing would release once it is gone. */
  finalizers?: readonly HeldKind[];
  /** The namespace of the input behind a generated object, where that may differ from the object's own. */
  homeOf?(generated: KubeObject): string | undefined;
  /** Takes back what the function generated inside other people's objects. */
  withdrawal?: Reconciler | readonly Reconciler[];
  /** What will be different once the function is gone, a sentence each. */
  uninstallWarnings?(reader: Reader, removal: Removal): Promise<string[]>;
}
