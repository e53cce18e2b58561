/** A small reconciler for the engine's own tests: each Widget gets one Gadget with the same spec. */
import {
  ApiError,
  controllerReference,
  defineKind,
  defineReconciler,
  ensure,
  invalid,
  type KubeObject,
  type Reconciler,
  typeMeta,
} from "../../shared/index.ts";
import { Harness } from "../support/harness.ts";

export const Widget = defineKind({ group: "test.example", versions: ["v1"], kind: "Widget", plural: "widgets" });
export const Gadget = defineKind({ group: "test.example", versions: ["v1"], kind: "Gadget", plural: "gadgets" });
export const MARK = "test.example/widget";

export function widget(name: string, spec: object = { size: 1 }, namespace = "shop"): KubeObject {
  return { ...typeMeta(Widget), metadata: { namespace, name }, spec };
}

export function gadget(name: string, spec: unknown = { size: 1 }, namespace = "shop", source = name): KubeObject {
  return { ...typeMeta(Gadget), metadata: { namespace, name, labels: { [MARK]: source } }, spec };
}

export const gadgetFor = ({ metadata, spec }: KubeObject) => gadget(metadata.name, spec, metadata.namespace);

export function ownedGadgetFor(owner: KubeObject): KubeObject {
  const object = gadgetFor(owner);
  return { ...object, metadata: { ...object.metadata, ownerReferences: [controllerReference(owner)] } };
}

export const widgets = defineReconciler({
  name: "widgets",
  scope: "namespace",
  watches: [{ kind: Widget, seeds: true }],
  owns: [{ kind: Gadget, sourceOf: ({ metadata }) => metadata.labels?.[MARK], reserved: { annotations: ["off"] } }],
  edits: [{ kind: Widget, status: true }],
  observe: (reader, { scope }) => reader.list(Widget, scope),
  plan: (found) => ({
    writes: found.map((object) => ensure(gadgetFor(object), { subject: object })),
    findings: found
      .filter(({ spec }) => spec.size < 0)
      .map((object) => invalid(object, "Negative", "size is negative")),
  }),
});

export function widgetMesh(changes: Partial<Reconciler> = {}, options = {}): Harness {
  return new Harness([() => ({ name: "widgets", reconcilers: [{ ...widgets, ...changes }] })], options);
}

export const namesOf = (objects: KubeObject[]) => objects.map(({ metadata }) => metadata.name);

export const writesOf = (mesh: Harness) => mesh.writes.map(({ verb, kind, name }) => `${verb} ${kind.kind} ${name}`);

/** Makes the API server answer the calls that `matches` picks with this status. */
export function failing(mesh: Harness, status: number, matches: (call) => boolean): void {
  mesh.interceptor = async (call, proceed) => {
    if (matches(call)) throw new ApiError(status, "Injected", `injected ${status}`);
    return proceed();
  };
}
