import type { KubeObject } from "../../../shared/cluster/object.ts";
import type { Write } from "../../../shared/reconcile/plan.ts";
import type { PlanContext } from "../../../shared/reconcile/reconciler.ts";
import type { PlannedConfig } from "../auth-config.ts";
import type { DesiredGateways } from "../gateway/desired.ts";
import type { GuardObjects, RouteFilter } from "../gateway/objects.ts";
import type { Generated } from "../generated.ts";
import type { AuthSettings } from "../settings.ts";
import type { ResolvedPolicy } from "../targets.ts";

export interface WriteInputs {
  configs: ReadonlyMap<ResolvedPolicy, PlannedConfig>;
  /** Those of v1 policies. */
  mergedConfigs: readonly PlannedConfig[];
  gateways: DesiredGateways;
  generated: Generated;
  /** The host-based objects that are to go. The others are kept. */
  retiring: readonly KubeObject[];
  context: PlanContext;
  settings: AuthSettings;
}

export interface OrderedWrites {
  writes: Write[];
  keep: KubeObject[];
  /** The writes of each policy's finalizer and AuthConfig, by its `labelKey`. */
  configWrites: Map<string, Write[]>;
  /** The writes of the AuthConfigs that each v1 policy contributes to, by its `labelKey`. */
  mergedWrites: Map<string, Write[]>;
  /** The removals of those that it has contributed to, likewise. */
  mergedRemovals: Map<string, Write[]>;
  /** The writes of the route filters that name a policy or that cease to, by its `labelKey`. */
  filterWrites: Map<string, Write[]>;
  /** The writes of each guard's own three objects. It has no entry while a takeover holds the guard back. */
  guardWrites: Map<GuardObjects, Write[]>;
  refusedFilters: { filter: RouteFilter; message: string }[];
  teardown: Write[];
}

export class WriteList {
  readonly inputs: WriteInputs;
  readonly result: OrderedWrites = {
    writes: [],
    keep: [],
    configWrites: new Map(),
    mergedWrites: new Map(),
    mergedRemovals: new Map(),
    filterWrites: new Map(),
    guardWrites: new Map(),
    refusedFilters: [],
    teardown: [],
  };

  constructor(inputs: WriteInputs) {
    this.inputs = inputs;
  }

  add(write: Write): Write {
    this.result.writes.push(write);
    return write;
  }

  /** A write that the API server has refused is reported, and nothing waits for it. */
  unrefused(writes: readonly Write[]): Write[] {
    return writes.filter((write) => !this.inputs.context.refusalOf(write));
  }
}
