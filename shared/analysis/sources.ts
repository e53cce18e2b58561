/** Which objects are generated, and for which input. The reconcilers' declarations say how their marks are read. */
import type { MeshFunction } from "../app/function.ts";
import { Namespace } from "../cluster/core-kinds.ts";
import { isKind, type Kind, resourceName } from "../cluster/kind.ts";
import { type KubeObject, objectKey } from "../cluster/object.ts";
import type { InputKind, Reconciler } from "../reconcile/reconciler.ts";

export interface Sources {
  isGenerated(object: KubeObject): boolean;
  /** Returns `undefined` if the object is not generated, if its input is gone, or if several inputs share it. */
  findInput(generated: KubeObject): KubeObject | undefined;
}

/** Reconcilers that handle Secrets are left out, because the analysis has no reason to read those. */
export function listReconcilers(functions: readonly MeshFunction[]): Reconciler[] {
  return functions.flatMap(({ reconcilers = [] }) => reconcilers).filter(({ sensitive }) => !sensitive);
}

/** Where two reconcilers declare one kind, the first declaration counts. */
export function listInputKinds(functions: readonly MeshFunction[]): InputKind[] {
  const declared = listReconcilers(functions).flatMap(({ inputs = [] }) => inputs);
  const isFirst = (input: InputKind) =>
    declared.find(({ kind }) => resourceName(kind) === resourceName(input.kind)) === input;
  return declared.filter(isFirst);
}

/** `stored` holds the objects with their owner references, because a reconciler may use those as its mark. */
export function indexSources(
  functions: readonly MeshFunction[],
  ofKind: (kind: Kind) => readonly KubeObject[],
  stored: readonly KubeObject[],
): Sources {
  const inputByOutput = new Map<string, KubeObject | undefined>();
  for (const { scope, inputs = [], owns = [] } of listReconcilers(functions)) {
    // A mark is unique only within one scope.
    const qualify = (object: KubeObject, mark: string) => {
      const namespace = isKind(object, Namespace) ? object.metadata.name : object.metadata.namespace;
      return scope === "cluster" ? mark : `${namespace} ${mark}`;
    };
    const inputByMark = new Map<string, KubeObject>();
    for (const { kind, mark } of inputs) {
      if (mark) for (const input of ofKind(kind)) inputByMark.set(qualify(input, mark(input)), input);
    }
    for (const { kind, sourceOf } of owns) {
      for (const object of stored) {
        const mark = isKind(object, kind) ? sourceOf(object) : undefined;
        if (mark !== undefined) inputByOutput.set(objectKey(object), inputByMark.get(qualify(object, mark)));
      }
    }
  }
  return {
    isGenerated: (object) => inputByOutput.has(objectKey(object)),
    findInput: (generated) => inputByOutput.get(objectKey(generated)),
  };
}
