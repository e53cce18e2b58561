/** A built webhook is a declaration. Its routes, its configurations, its rights and offline admission derive from it. */

import type { Kind } from "../cluster/kind.ts";
import type { Handler } from "./handler.ts";
import type { Registration } from "./registration.ts";

export interface Webhook {
  /** In the order in which they run. */
  readonly handlers: readonly Handler[];
  /** Which writes the API server sends. */
  readonly registrations: readonly Registration[];
  /** The kinds that handlers get and list. */
  readonly reads: readonly Kind[];
  /** The kinds that hold the handlers' rules, which they list and watch. */
  readonly policyKinds: readonly Kind[];
}
