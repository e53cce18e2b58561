import type { KubeObject } from "../../../shared/index.ts";

/** @example object("v1/Pod", "shop/api", { spec: {} }) */
export function object(type: string, place: string, { metadata = {}, ...content } = {}): KubeObject {
  const [name, namespace] = place.split("/").reverse();
  const at = type.lastIndexOf("/");
  return {
    apiVersion: type.slice(0, at),
    kind: type.slice(at + 1),
    metadata: { namespace, name, ...metadata },
    ...content,
  };
}

export const ofKind = (objects: readonly KubeObject[], kind: string, namespace?: string) =>
  objects.filter((found) => found.kind === kind && (!namespace || found.metadata.namespace === namespace));

/** Someone else's policy under a name that we may want. It audits, so it changes no verdict. */
export const namesake = (place: string) =>
  object("security.istio.io/v1/AuthorizationPolicy", place, { spec: { action: "AUDIT", rules: [{}] } });

/** Objects are frozen, so a result holds for as long as the same ones are given. */
export function remembering<T>(compute: (objects: KubeObject[]) => T): (objects: KubeObject[]) => T {
  let last: { objects: KubeObject[]; result: T } | undefined;
  return (objects) => {
    const same = last?.objects.length === objects.length && objects.every((one, index) => one === last.objects[index]);
    if (!same) last = { objects, result: compute(objects) };
    return last.result;
  };
}
