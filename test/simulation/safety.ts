/**
 * A request that is protected under every state of the inputs since the cluster last settled must stay protected. So
 * each change that lets a request through needs a reason: such a state, or one of the windows that the manual states.
 */
import { isKind, type Kind } from "../../shared/cluster/kind.ts";
import { type KubeObject, objectKey } from "../../shared/cluster/object.ts";
import type { World } from "./world.ts";

export const WINDOWS = ["new traffic", "hand edit", "edits between reads", "rival replicas"] as const;
export type Window = (typeof WINDOWS)[number];

/** Who changed a generated object. The garbage collector acts when a user deletes an input, which is no window. */
export type Actor = Pass | "hand edit" | "garbage collector";

/** What one pass has read. */
export interface Pass {
  replica: string;
  /** For each kind, the state of the inputs at the time of its list. */
  reads: Map<Kind, InputState>;
  /** How many changes of generated objects had happened at its first read. */
  since: number;
}

export interface InputState {
  objects: readonly KubeObject[];
  /** The cluster as these inputs would leave it, worked out only when a request is let through. */
  settled?: Promise<readonly KubeObject[]>;
}

export class Safety {
  readonly #world: World;
  readonly #render: (objects: readonly KubeObject[]) => Promise<readonly KubeObject[]>;
  readonly #dataPlane: ReturnType<World["dataPlane"]>;
  #states: InputState[] = [];
  #mixedStates: InputState[] = [];
  #passing = new Set<string>();
  /** Who changed a generated object, oldest first. */
  readonly #changers: Actor[] = [];
  #changersAtRest = 0;
  /** The requests that no later state of the inputs excuses. */
  #lasting = new Set<string>();
  #objects = new Map<string, KubeObject>();
  /** For each object that is still as a hand edit left it, what it was before. */
  readonly #damaged = new Map<string, KubeObject>();

  constructor(world: World, render: (objects: readonly KubeObject[]) => Promise<readonly KubeObject[]>) {
    this.#world = world;
    this.#render = render;
    this.#dataPlane = world.dataPlane();
  }

  get state(): InputState {
    return this.#states.at(-1);
  }

  newPass(replica: string): Pass {
    return { replica, reads: new Map(), since: this.#changers.length };
  }

  edited(inputs: readonly KubeObject[]): void {
    this.#states.push(...this.#listVariants(inputs), { objects: inputs });
  }

  #listVariants(inputs: readonly KubeObject[]): InputState[] {
    return (this.#world.variants?.(inputs) ?? []).map((objects) => ({ objects }));
  }

  /** A new route or workload meets the generated objects as they are, until its first reconcile. */
  trafficChanged(objects: readonly KubeObject[], inputs: readonly KubeObject[]) {
    const isChecked = (request: string) => this.#world.newTraffic?.isChecked(request) ?? false;
    for (const request of this.#dataPlane(objects)) if (!isChecked(request)) this.#passing.add(request);
    return this.changed(objects, inputs, "garbage collector");
  }

  /** Every window has ended by now. Returns the requests that get through although the inputs say otherwise. */
  async settled(inputs: readonly KubeObject[], objects: readonly KubeObject[], rendered: readonly KubeObject[]) {
    this.#states = [{ objects: inputs, settled: Promise.resolve(objects) }];
    this.#mixedStates = [];
    this.#damaged.clear();
    this.#changersAtRest = this.#changers.length;
    const stillProtected = [...this.#lasting].filter((request) => !this.#passing.has(request));
    this.#lasting = new Set([...stillProtected, ...(this.#world.neverOpens?.(inputs) ?? [])]);
    const allowed = new Set(this.#world.dataPlane()(rendered));
    const listOpen = () => [...this.#passing].filter((request) => !allowed.has(request));
    for (const variant of this.#listVariants(inputs)) {
      if (listOpen().length === 0) break;
      for (const request of this.#world.dataPlane()(await this.#render(variant.objects))) allowed.add(request);
    }
    return listOpen();
  }

  /** Sorts the requests that this change lets through, and no state of the inputs does, by the window that they fall in. */
  async changed(objects: readonly KubeObject[], inputs: readonly KubeObject[], by: Actor) {
    const before = this.#passing;
    this.#passing = new Set(this.#dataPlane(objects));
    const opened = [...this.#passing].filter((request) => !before.has(request));
    let unexplained = opened.filter((request) => !this.#lasting.has(request));
    const windows = new Set<Window>();
    const excuse = async (
      states: InputState[],
      view: (settled, state: InputState) => readonly KubeObject[],
      window?: Window,
    ) => {
      for (const state of states.toReversed()) {
        if (unexplained.length === 0) return;
        state.settled ??= this.#render(state.objects);
        const settled = await state.settled;
        const { isChecked, isInWindow } = (window === "new traffic" && this.#world.newTraffic) || {};
        const isExcused = (request: string) => !isChecked?.(request) || isInWindow(request, settled, inputs);
        const passing = new Set(this.#world.dataPlane()(view(settled, state)).filter(isExcused));
        if (window && unexplained.some((request) => passing.has(request))) windows.add(window);
        unexplained = unexplained.filter((request) => !passing.has(request));
      }
    };

    if (typeof by === "object" && new Set(by.reads.values()).size > 1) {
      const mixture = this.#stateSeenBy(by);
      this.#mixedStates.push(...this.#listVariants(mixture.objects), mixture);
    }
    const underToday = (settled, state: InputState) => withTodaysTraffic(settled, state, inputs, this.#states[0]);
    await excuse(this.#states, (settled) => settled);
    await excuse(this.#states, underToday, "new traffic");
    await excuse(this.#mixedStates, (settled) => settled, "edits between reads");
    await excuse(this.#mixedStates, underToday, "new traffic");

    // One hand edit can hide what another has opened, so that mending the first lets the request through.
    const undamaged = this.#trackDamage(objects, by);
    if (unexplained.length > 0 && this.#damaged.size > 0) {
      const passing = new Set(this.#world.dataPlane()(undamaged()));
      if (unexplained.some((request) => !passing.has(request))) windows.add("hand edit");
      unexplained = unexplained.filter((request) => passing.has(request));
    }

    unexplained.push(...opened.filter((request) => this.#lasting.has(request)));
    const interference = this.#interferenceWith(by);
    this.#changers.push(by);
    if (unexplained.length === 0 || !interference) return { windows, opened: unexplained };
    return { windows: windows.add(interference), opened: [] };
  }

  /** Returns a function that gives the objects with every unmended hand edit undone. */
  #trackDamage(objects: readonly KubeObject[], by: Actor): () => KubeObject[] {
    const earlier = this.#objects;
    this.#objects = new Map(objects.map((object) => [objectKey(object), object]));
    for (const key of by === "hand edit" ? earlier.keys() : this.#damaged.keys()) {
      if (earlier.get(key)?.metadata.resourceVersion === this.#objects.get(key)?.metadata.resourceVersion) continue;
      if (by !== "hand edit") this.#damaged.delete(key);
      else if (!this.#damaged.has(key)) this.#damaged.set(key, earlier.get(key));
    }
    return () => [...new Map([...this.#objects, ...this.#damaged]).values()];
  }

  /** Each kind is read on its own, so a pass can see a mixture that never existed. */
  #stateSeenBy({ reads }: Pass): InputState {
    const wasRead = (object) => [...reads.keys()].some((kind) => isKind(object, kind));
    const seen = [...reads].flatMap(([kind, { objects }]) => objects.filter((object) => isKind(object, kind)));
    return { objects: [...this.state.objects.filter((object) => !wasRead(object)), ...seen] };
  }

  /** A write is conditional on its own object alone, and not on the others that its pass relied on. */
  #interferenceWith(pass: Actor): Window | undefined {
    if (pass === "hand edit") return pass;
    if (pass === "garbage collector") {
      return this.#changers.slice(this.#changersAtRest).includes("hand edit") ? "hand edit" : undefined;
    }
    const statesOf = ({ reads }: Pass) => [...reads.values()];
    for (const other of this.#changers.slice(pass.since)) {
      if (other === "hand edit") return other;
      if (other === "garbage collector") continue;
      const sawOtherInputs = new Set([...statesOf(pass), ...statesOf(other)]).size > 1;
      if (other.replica !== pass.replica && sawOtherInputs) return "rival replicas";
    }
    return undefined;
  }
}

/** An earlier state's generated objects, in front of the routes and workloads that have come or changed since. */
function withTodaysTraffic(
  settled: readonly KubeObject[],
  state: InputState,
  inputs: readonly KubeObject[],
  atRest: InputState,
) {
  const notGenerated = new Set([...state.objects, ...inputs].map(objectKey));
  const earlier = new Map(settled.map((object) => [objectKey(object), object]));
  const known = new Set(atRest.objects.map(({ metadata }) => metadata.uid));
  // A Pod that was there all along is not new for lack of our label.
  const today = inputs.map((object) =>
    object.kind === "Pod" && known.has(object.metadata.uid) ? (earlier.get(objectKey(object)) ?? object) : object,
  );
  return [...today, ...settled.filter((object) => !notGenerated.has(objectKey(object)))];
}
