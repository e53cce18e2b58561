/** Turns a plan into the steps that carry it out. Each gets its name and its place in the order, and leftovers become deletions. */
import { isKind, type Kind } from "../cluster/kind.ts";
import { describeObject, type KubeObject, objectKey } from "../cluster/object.ts";
import { type Change, changeToEdit, changeToEnsure, changeToFinalize, changeToRemove } from "./change.ts";
import { assignNames } from "./naming.ts";
import type { StoredObject } from "./observation.ts";
import { type Ensure, type Finding, type Plan, remove, type Write } from "./plan.ts";
import type { Owned, Reconciler, Scope } from "./reconciler.ts";

export interface Step {
  write: Write;
  kind: Kind;
  /** The object written, under the name that it gets. */
  target: KubeObject;
  /** That object as it was observed. */
  current: KubeObject | undefined;
  after: Step[];
  /** It has no name to be written under, so it can never be done. */
  blocked?: boolean;
  /** Returns the call that is needed, given the object's latest state, or `undefined` when none is. */
  change(latest: KubeObject | undefined): Change | undefined;
}

export interface Steps {
  planned: Step[];
  /** Deletions of our objects that the plan does not mention. */
  prunes: Step[];
  findings: Finding[];
}

/** Throws when the plan oversteps its declaration: that is a fault in the reconciler, and nothing is written. */
export function buildSteps(
  reconciler: Reconciler,
  scope: Scope,
  plan: Plan<unknown>,
  stored: ReadonlyMap<string, StoredObject>,
): Steps {
  const ensures = plan.writes.filter((write) => write.type === "ensure");
  const sources = new Map(ensures.map((write) => [write, requireSource(reconciler, scope, write.object)]));
  const kept = new Set(plan.keep?.map(objectKey));
  const naming = assignNames(sources, stored, kept);

  const steps = new Map<Write, Step>();
  const ensured = new Map<string, Step>();
  const bySource = new Map<string, Step[]>();
  for (const [write, source] of sources) {
    const step = ensureStep(write, ownedKind(reconciler, write.object), naming.objects.get(write), stored);
    steps.set(write, step);
    if (!step.blocked) ensured.set(objectKey(step.target), step);
    const siblings = bySource.get(source) ?? [];
    siblings.push(step);
    bySource.set(source, siblings);
  }

  const removed = new Set<string>();
  for (const write of plan.writes) {
    if (write.type === "ensure") continue;
    const { object } = write;
    if (write.type === "remove") {
      const storedObject = stored.get(objectKey(object));
      if (storedObject?.source === undefined) throw new TypeError(`${describeObject(object)} is not ours to remove`);
      const successor = ensured.get(objectKey(object));
      const step = removeStep(write, storedObject, []);
      steps.set(write, successor ? { ...step, after: [successor], change: () => undefined } : step);
      removed.add(objectKey(object));
    } else {
      const change = (latest = object) =>
        write.type === "edit" ? changeToEdit(write, latest) : changeToFinalize(write, latest);
      steps.set(write, {
        write,
        kind: editedKind(reconciler, write),
        target: object,
        current: object,
        after: [],
        change,
      });
    }
  }

  const findStep = (write: Write): Step => {
    const step = steps.get(write);
    if (!step) throw new TypeError(`a write waits for one to ${describeObject(write.object)} that is not in the plan`);
    return step;
  };
  for (const [write, step] of steps) step.after = step.after.concat(write.after?.map(findStep) ?? []);

  const prunes = [...stored].flatMap(([key, storedObject]) => {
    if (storedObject.source === undefined || ensured.has(key) || kept.has(key) || removed.has(key)) return [];
    return removeStep(remove(storedObject.object), storedObject, bySource.get(storedObject.source) ?? []);
  });
  return { planned: [...new Set(plan.writes)].map(findStep), prunes, findings: naming.findings };
}

/** Returns the steps that would send something, given the objects as they were observed. */
export function listDueSteps({ planned, prunes }: Steps): Step[] {
  return [...planned, ...prunes].filter((step) => step.change(step.current));
}

function ensureStep(
  write: Ensure,
  owned: Owned,
  named: KubeObject | undefined,
  stored: ReadonlyMap<string, StoredObject>,
): Step {
  const base = { write, kind: owned.kind, after: [] };
  if (!named) return { ...base, target: write.object, current: undefined, blocked: true, change: () => undefined };
  const current = stored.get(objectKey(named))?.object;
  return { ...base, target: named, current, change: (latest) => changeToEnsure(named, latest, owned) };
}

function removeStep(write: Write, { object, owned }: StoredObject, after: Step[]): Step {
  return { write, kind: owned.kind, target: object, current: object, after, change: changeToRemove };
}

function ownedKind({ name, owns }: Reconciler, object: KubeObject): Owned {
  const owned = owns?.find(({ kind }) => isKind(object, kind));
  if (!owned) throw new TypeError(`${name} writes ${describeObject(object)}, but does not own that kind`);
  return owned;
}

/** An object that the next pass would not find, or not know as ours, could never be updated or pruned. */
function requireSource(reconciler: Reconciler, scope: Scope, object: KubeObject): string {
  const owned = ownedKind(reconciler, object);
  const namespace = owned.within?.namespace ?? scope.namespace;
  if (namespace !== undefined && namespace !== object.metadata.namespace) {
    throw new TypeError(`${reconciler.name} writes ${describeObject(object)} outside its scope`);
  }
  const source = owned.sourceOf(object);
  if (source === undefined) throw new TypeError(`${describeObject(object)} lacks the mark of ${reconciler.name}`);
  return source;
}

function editedKind({ name, edits }: Reconciler, write: Write): Kind {
  const ofStatus = write.type === "edit" && write.subresource === "status";
  const edited = edits?.find(({ kind, status }) => isKind(write.object, kind) && (status || !ofStatus));
  if (!edited) throw new TypeError(`${name} edits ${describeObject(write.object)}, which it does not declare`);
  return edited.kind;
}
