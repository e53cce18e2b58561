/** A reconciler is a declaration. Routes, sweeps, watches and rights are all derived from it. */
import type { Selection } from "../cluster/cluster.ts";
import { type Kind, resourceName } from "../cluster/kind.ts";
import type { KubeObject, ObjectMeta, ObjectName } from "../cluster/object.ts";
import type { Reader, TypedReader } from "../cluster/reader.ts";
import type { ObjectEvent } from "../events/knative.ts";
import type { Plan, Write } from "./plan.ts";

/** What one pass covers: the cluster (`{}`), a namespace, or one object. It is also a valid `Selection`. */
export interface Scope {
  namespace?: string;
  name?: string;
}

/** `"resource"` adds that its API is there even then, so that it can be watched along with the kinds that are needed. */
export type Optional = boolean | "resource";

/**
 * Ways to make a busy or bulky kind cheap. What an event says may be stale or forged, so it may only decide how much is
 * read. An event that is wrongly skipped is no worse than a lost one, which the next sweep repairs.
 */
export interface Filters {
  /** Says, from the event alone, that it cannot call for a write. */
  ignores?(event: ObjectEvent): boolean;
  /** Says, with a small read, whether an event in this scope is worth a pass. `changed` is the event's own metadata. */
  matters?(reader: Reader, scope: Scope, changed: ObjectMeta): Promise<boolean>;
  /**
   * Drops what the plan never reads from each object of a list, so that large objects take no memory. It must keep the
   * name, the uid and the version, and must return whole any object that the plan may write.
   */
  trim?(object: KubeObject): KubeObject;
}

/** A kind whose events start a pass. */
export interface Watch extends Filters {
  kind: Kind;
  /**
   * The scopes that a change to this object touches; `"all"` means each that a sweep would visit. By default, the
   * scope that holds the object, where a Namespace counts as inside itself.
   */
  scopes?(name: ObjectName): readonly Scope[] | "all";
  /**
   * Objects of this kind give a sweep its scopes: all of them, those in a selection, or those that a function accepts.
   * On a cluster that does not serve the kind, the reconciler has nothing to sweep.
   */
  seeds?: true | Selection | ((object: KubeObject) => boolean);
  /** Sweeps go on after this seed's CRD is removed, for as long as generated objects remain. `observe` must allow for it. */
  sweepsLeftovers?: boolean;
  /** The reconciler works without this kind's CRD, and reads it through `ifServed`. */
  optional?: Optional;
}

/** A kind that the reconciler generates. The engine lists it before `observe`, watches it and prunes it. */
export interface Owned extends Filters {
  kind: Kind;
  /**
   * Reads our ownership mark: whatever identifies the input that the object was made for, or `undefined` when the
   * object is not ours. No two reconcilers may claim the same object.
   */
  sourceOf(object: KubeObject): string | undefined;
  /** Where ours are kept, when that is not the scope's namespace. Objects elsewhere are never seen. */
  within?: Selection;
  /** The reconciler works without this kind's CRD, and must then plan no such object. */
  optional?: Optional;
  /** No source may watch this kind, as for Secrets. Only sweeps then repair it. */
  unwatched?: boolean;
  /** Metadata that only the plan may set. It is taken off our objects, whoever put it there, unless the plan has it. */
  reserved?: { labels?: readonly string[]; annotations?: readonly string[] };
  /** Applied to the wanted and the stored object before they are compared, to allow for the server's defaults. */
  normalize?(object: KubeObject): KubeObject;
}

/** Another object in an input's own namespace. */
export interface LocalReference {
  kind: string;
  name: string;
}

/** A kind that users write for the reconciler. With this, `explain`, `diff` and `graph` can name and place it. */
export interface InputKind {
  kind: Kind;
  /** The mark that the objects generated for this input carry, as `Owned.sourceOf` reads it. */
  mark?(input: KubeObject): string;
  /** What the input protects, if that is not the input itself. */
  targets?(input: KubeObject): LocalReference[];
  /** The other inputs that it refers to. */
  uses?(input: KubeObject): LocalReference[];
}

/** A kind that others own and the reconciler patches. */
export interface Edited {
  kind: Kind;
  /** Its status is patched too, or `"only"` that. */
  status?: boolean | "only";
  /** Further rights that the API server demands for a patch, as the verbs of each subresource. */
  rights?: Readonly<Record<string, readonly string[]>>;
}

export interface Refusal {
  status: number;
  message: string;
}

export type CallResult<Answer> = { ok: true; answer: Answer } | { ok: false; problem: string };

export interface ObserveContext {
  scope: Scope;
  /** Our objects in the scope, of every owned kind. They are read before the inputs. */
  existing: readonly KubeObject[];
  /** Other people's objects of those kinds. */
  foreign: readonly KubeObject[];
  /** The optional owned kinds that the cluster does not serve. */
  unserved: readonly Kind[];
  /** The objects come from files, so no other controller has made Pods or written a `status`. */
  offline: boolean;
  signal: AbortSignal;
}

export interface PlanContext<Answer = never> extends Pick<ObserveContext, "scope" | "existing" | "offline"> {
  /** Milliseconds since the epoch. */
  now: number;
  sweep: boolean;
  /** The cluster is a copy, so no other controller will answer what is written. */
  dryRun: boolean;
  /**
   * Whether the API server has refused this very content earlier in the run. A plan that then writes something else
   * in its place reports the refusal itself; the engine reports those that stay in the plan.
   */
  refusalOf(write: Write): Refusal | undefined;
  /**
   * Whether this very write has failed so often in the run that it is not sent again, as with a webhook that is down. A
   * plan should leave it in, so that the engine reports it and the next run tries again, and should not wait for it to close.
   */
  keepsFailing(write: Write): boolean;
  /** The results of the calls that earlier plans of this run asked for. */
  calls: ReadonlyMap<string, CallResult<Answer>>;
}

/**
 * Reconciles one unit of a scope, such as one policy and its output, at a cost that does not grow with the scope.
 *
 * The engine lets a narrow pass update objects in place and nothing else. If its plan creates or deletes an object, changes
 * a finalizer or makes a call, or if a write is refused or fails, a wide pass takes over.
 *
 * The reconciler must guarantee that a wide pass would write the same for the unit, and nothing more because of it. So
 * `observe` must read, live, everything that the unit depends on. An input that it leaves out may have changed with its
 * event lost, and the pass would then write what that input forbids.
 */
export interface NarrowPass<Observed = unknown, Unit extends ObjectName = ObjectName> {
  /**
   * Names the unit that an event is about, or returns `undefined` if the event is not one for this pass. The unit may also
   * hold the names of objects that are worth reading at once. They come from the event, so nothing else may rest on them.
   */
  focus(event: ObjectEvent): Unit | undefined;
  /**
   * Reads the unit's outputs, and after them its inputs. `outputs` holds whatever is stored under their names, ours or not.
   * Returning `undefined` asks for a wide pass.
   */
  observe(reader: TypedReader, unit: Unit): Promise<{ outputs: readonly KubeObject[]; observed: Observed } | undefined>;
  /** `context.existing` holds our objects among the outputs. Returning `undefined` asks for a wide pass. */
  plan(observed: Observed, context: PlanContext<unknown>): Plan | undefined;
}

export interface Reconciler<Observed = unknown, Request = unknown, Answer = unknown> {
  /** Unique among reconcilers, and a valid label value. */
  name: string;
  scope: "cluster" | "namespace" | "object";
  watches: readonly Watch[];
  /** Kinds that `observe` reads although no event announces them. Reading an undeclared kind is an error. */
  reads?: readonly Kind[];
  /** The same, for kinds that it works without, and reads through `ifServed`. */
  readsIfServed?: readonly Kind[];
  /** Kinds that `observe` reads only when `offline` is set. The generated role has no rights on them. */
  readsOffline?: readonly Kind[];
  inputs?: readonly InputKind[];
  owns?: readonly Owned[];
  edits?: readonly Edited[];
  /** Its writes may hold secrets, so neither their content nor the API server's replies are logged or reported. */
  sensitive?: boolean;
  /** Makes all the reads of a wide pass. */
  observe(reader: TypedReader, context: ObserveContext): Promise<Observed>;
  /** It must be pure and synchronous, so that the same observations give the same plan. */
  plan(observed: Observed, context: PlanContext<Answer>): Plan<Request>;
  /** The first of these that names a unit for an event is tried before a wide pass. Sweeps and bursts stay wide. */
  narrow?: readonly NarrowPass[];
  /** Makes one of a plan's outside calls. A rejection's message becomes the result's `problem`. */
  call?(request: Request, signal: AbortSignal): Promise<Answer>;
}

/** Infers the type that `observe` hands to `plan`. */
export function defineReconciler<Observed, Request = never, Answer = never>(
  reconciler: Reconciler<Observed, Request, Answer>,
): Reconciler<Observed, Request, Answer> {
  return reconciler;
}

export function listWatches({ watches, owns = [] }: Reconciler): Watch[] {
  const watched = owns.filter(({ unwatched }) => !unwatched);
  return [...watches, ...watched.map(({ kind, optional, ignores, matters }) => ({ kind, optional, ignores, matters }))];
}

export function findTrim({ watches, owns = [] }: Reconciler, kind: Kind): (object: KubeObject) => KubeObject {
  const declared = [...watches, ...owns].find((each) => each.trim && resourceName(each.kind) === resourceName(kind));
  return (object) => declared?.trim?.(object) ?? object;
}

/** Every kind that the reconciler reads. */
export function listKinds({ watches, reads = [], readsIfServed = [], owns = [] }: Reconciler): Kind[] {
  return [
    ...new Set([...watches.map(({ kind }) => kind), ...reads, ...readsIfServed, ...owns.map(({ kind }) => kind)]),
  ];
}
