/** A built webhook is a declaration. Its routes, its configurations, its rights and offline admission derive from it. */

import type { Kind } from "../cluster/kind.ts";
import type { KubeObject } from "../cluster/object.ts";
import type { Handler } from "./handler.ts";
import type { Registration } from "./registration.ts";

/**
 * Cuts a declared entry down to the writes that these policies select. It may give no entry, or several, each with the
 * declared one's name.
 */
export type Narrow = (entry: Registration, policies: readonly KubeObject[]) => Promise<Registration[]>;

export interface Webhook {
  /** In the order in which they run. */
  readonly handlers: readonly Handler[];
  /** The most that the API server sends. */
  readonly registrations: readonly Registration[];
  readonly narrow?: Narrow;
  /** The kinds that handlers get and list. */
  readonly reads: readonly Kind[];
  /** The kinds that hold the handlers' rules, which they list and watch. */
  readonly policyKinds: readonly Kind[];
}
