import {
  createApp,
  type Finding,
  type FunctionFactory,
  type KubeObject,
  type RuntimeOptions,
} from "../../shared/index.ts";
import { createMetrics } from "../../shared/runtime/metrics.ts";
import { coreSettings } from "../../shared/runtime/settings.ts";
import type { Random } from "./random.ts";

/** What the simulation must know of one function: what users do to it, and which requests then get through. */
export interface World {
  factories: FunctionFactory[];
  env?: Record<string, string>;
  /** Always there: namespaces, workloads, and other people's objects. */
  scenery: KubeObject[];
  /** One of the objects that users write, good or bad. Few names, so that edits meet. */
  input(random: Random): KubeObject;
  /** The same input with a change that a narrow pass may take, or `undefined` if it is not of that sort. */
  revise?(input: KubeObject, random: Random): KubeObject | undefined;
  /** Whether the first input may bear on the second's objects although no read of a narrow pass could find it. */
  isBeyondReads?(other: KubeObject, revised: KubeObject): boolean;
  /** The objects of a tenant that never stops editing, after so many edits. All that is theirs has `busy` in its name. */
  busyTenant?(edits: number): KubeObject[];
  /**
   * A model of the data plane. It is shown the cluster after each change, and names the requests that get through.
   * It may remember, as Authorino remembers who claimed a host first.
   */
  dataPlane(): (objects: readonly KubeObject[]) => string[];
  /** A user's object without what the function may write there. Nothing else in it may change. */
  withoutOurs(object: KubeObject): KubeObject;
  /** Whether the finding is of an input that is invalid or unresolved, for which earlier protection is kept. */
  dependsOnHistory(finding: Finding): boolean;
  /** The requests that must never get through again once the cluster has settled on these inputs, whatever replaces them. */
  neverOpens?(inputs: readonly KubeObject[]): string[];
  /** Whether a generated object may be there because of inputs that are gone. */
  remembers?(object: KubeObject): boolean;
  /** Other inputs that these may stand for, since a function goes by what an input named before a slip. */
  variants?(inputs: readonly KubeObject[]): KubeObject[][];
  /** For requests that must be denied until their first reconcile. Without this, all new traffic is exempt. */
  newTraffic?: {
    isChecked(request: string): boolean;
    /** Whether the manual says that the request may pass under the generated objects of an earlier, settled cluster. */
    isInWindow(request: string, earlier: readonly KubeObject[], inputs: readonly KubeObject[]): boolean;
  };
  /** The part of a generated object that must not depend on how the cluster got there. */
  essence?(object: KubeObject): KubeObject;
}

/** Nothing decides by these, and a history starts many apps. */
const shared = { settings: coreSettings({}), metrics: createMetrics() };

export async function countWidePasses(): Promise<number> {
  const { values } = await shared.metrics.passes.get();
  return values.filter(({ labels }) => labels.extent === "wide").reduce((sum, { value }) => sum + value, 0);
}

export function appOf({ factories, env = {} }: World, options: RuntimeOptions) {
  return createApp(factories, { ...shared, ...options, env });
}

/** All of them on one cluster. */
export function together(...worlds: World[]): World {
  const throughAll = (method: "withoutOurs" | "essence") => (object: KubeObject) =>
    worlds.reduce((result, world) => world[method]?.(result) ?? result, object);
  return {
    factories: worlds.flatMap(({ factories }) => factories),
    env: Object.assign({}, ...worlds.map(({ env }) => env)),
    scenery: worlds.flatMap(({ scenery }) => scenery),
    input: (random) => random.pick(worlds).input(random),
    revise: (input, random) => worlds.map((world) => world.revise?.(input, random)).find(Boolean),
    isBeyondReads: (other, revised) => worlds.some((world) => world.isBeyondReads?.(other, revised)),
    busyTenant: (edits) => worlds.flatMap((world) => world.busyTenant?.(edits) ?? []),
    dataPlane() {
      const planes = worlds.map((world) => world.dataPlane());
      return (objects) => planes.flatMap((plane) => plane(objects));
    },
    withoutOurs: throughAll("withoutOurs"),
    dependsOnHistory: (finding) => worlds.some((world) => world.dependsOnHistory(finding)),
    neverOpens: (inputs) => worlds.flatMap((world) => world.neverOpens?.(inputs) ?? []),
    remembers: (object) => worlds.some((world) => world.remembers?.(object)),
    variants: (inputs) => worlds.flatMap((world) => world.variants?.(inputs) ?? []),
    newTraffic: worlds.find(({ newTraffic }) => newTraffic)?.newTraffic,
    essence: throughAll("essence"),
  };
}

/** The object without these keys of its labels, annotations and finalizers. */
export function withoutMarks(object: KubeObject, ...marks: string[]): KubeObject {
  const { labels, annotations, finalizers = [] } = object.metadata;
  const others = (map = {}) => Object.fromEntries(Object.entries(map).filter(([key]) => !marks.includes(key)));
  const metadata = {
    ...object.metadata,
    labels: others(labels),
    annotations: others(annotations),
    finalizers: finalizers.filter((name) => !marks.includes(name)),
  };
  return { ...object, metadata };
}
