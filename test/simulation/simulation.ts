/** Plays one history on an in-memory cluster, and makes the checks. */

import { isKind } from "../../shared/cluster/kind.ts";
import { kindResolver } from "../../shared/cluster/kind-resolver.ts";
import {
  describeObject,
  isTerminating,
  type KubeObject,
  type ObjectName,
  objectKey,
} from "../../shared/cluster/object.ts";
import { MemoryCluster } from "../../shared/index.ts";
import { equalJson } from "../../shared/patch/json.ts";
import { listKinds } from "../../shared/reconcile/reconciler.ts";
import { ManualClock } from "../support/clock.ts";
import { type Call, isWrite } from "../support/intercept.ts";
import type { Step } from "./history.ts";
import { Random } from "./random.ts";
import { render } from "./render.ts";
import { Replicas, Unsettled } from "./replicas.ts";
import { type Actor, type Pass, Safety, type Window } from "./safety.ts";
import { describeEdit, describeWrite } from "./trace.ts";
import { User } from "./user.ts";
import { countWidePasses, type World } from "./world.ts";

export type Check = "safety" | "convergence" | "quiet" | "no leak or theft" | "fairness" | "narrow equals wide";

export interface Outcome {
  failure?: { check: Check; problem: string };
  windows: Set<Window>;
  writes: number;
  /** The edits that were written by narrow passes alone, and then compared with a wide one. */
  narrowEdits: number;
  /** What happened, a line for each edit, fault and write. */
  trace: (() => string)[];
}

const isBookkeeping = ({ kind }: { kind: string }) => kind === "Event" || kind === "Lease";
/** The AuthConfig of v1 policies is named by a hash, so only its namespace tells whose it is. */
const isBusy = ({ namespace, name = "" }: Partial<ObjectName>) =>
  name.includes("busy") || (namespace === "busy" && name.startsWith("meshwright-"));

export async function play(world: World, history: readonly Step[]): Promise<Outcome> {
  const simulation = new Simulation(world);
  try {
    await simulation.play(history);
  } catch (error) {
    if (!(error instanceof Unsettled)) throw error;
    simulation.outcome.failure ??= { check: "convergence", problem: error.message };
  }
  return simulation.outcome;
}

class Simulation {
  readonly outcome: Outcome = { windows: new Set(), writes: 0, narrowEdits: 0, trace: [] };
  readonly #world: World;
  readonly #clock = new ManualClock();
  readonly #cluster = new MemoryCluster({ clock: this.#clock });
  readonly #replicas: Replicas;
  readonly #user: User;
  readonly #safety: Safety;
  /** By the signal of its run. */
  readonly #passes = new WeakMap<AbortSignal, Pass & { wrote?: boolean }>();
  /** By uid: known from who created them, and not from their marks. */
  readonly #generated = new Set<string>();
  #objects = new Map<string, KubeObject>();
  #busyTenant = { isEditing: false, edits: 0 };

  constructor(world: World) {
    this.#world = world;
    this.#safety = new Safety(world, async (objects) => (await render(world, objects, this.#clock)).objects);
    this.#replicas = new Replicas(world, this.#cluster, this.#clock, {
      call: (replica, call, proceed) => this.#call(replica, call, proceed),
      note: (line) => this.#note(() => line),
    });
    const kinds = this.#replicas.functions.flatMap(({ reconcilers }) => reconcilers.flatMap(listKinds));
    this.#user = new User(this.#cluster, kindResolver(kinds, []), world);
  }

  async play(history: readonly Step[]): Promise<void> {
    await this.#edit(() => this.#user.apply(...this.#world.scenery));
    for (const step of [...history, { type: "settle" } as const]) {
      await this.#step(step);
      if (this.outcome.failure) return;
    }
    await this.#tearDown();
  }

  get #inputs(): KubeObject[] {
    return [...this.#objects.values()].filter(({ metadata }) => !this.#generated.has(metadata.uid));
  }

  get #outputs(): KubeObject[] {
    return [...this.#objects.values()].filter(({ metadata }) => this.#generated.has(metadata.uid));
  }

  async #step(step: Step): Promise<void> {
    switch (step.type) {
      case "apply": {
        this.#note(() => describeEdit("user applies", step.object));
        // A user who writes over a generated object makes it their own.
        const current = this.#objects.get(objectKey(step.object));
        if (this.#generated.has(current?.metadata.uid)) await this.#edit(() => this.#user.delete(current), "hand edit");
        return this.#edit(() => this.#user.apply(step.object));
      }
      case "apply alone":
        return this.#applyAlone(step.object);
      case "apply beside a busy tenant":
        return this.#applyBesideBusyTenant(step.object, step.outage);
      case "delete":
        if (!this.#inputs.some((object) => objectKey(object) === objectKey(step.object))) return;
        this.#note(() => `user deletes ${describeObject(step.object)}`);
        return this.#edit(() => this.#user.delete(step.object));
      case "tamper": {
        const random = new Random(step.seed);
        const object = random.pick(this.#outputs);
        if (!object) return;
        return this.#edit(async () => {
          const how = await this.#user.tamper(object, random);
          this.#note(() => `user ${how} ${describeObject(object)}`);
        }, "hand edit");
      }
      case "run": {
        const random = new Random(step.seed);
        for (let move = 0; move < step.moves && !this.outcome.failure; move++) await this.#replicas.move(random);
        return;
      }
      case "settle":
        return this.#settle();
    }
  }

  /** However the event is handled, a wide pass must then have nothing to write for that input. */
  async #applyAlone(object: KubeObject): Promise<void> {
    await this.#replicas.calm();
    await this.#step({ type: "apply", object });
    this.#note(() => "only that edit's event is delivered");
    const before = { writes: this.outcome.writes, widePasses: await countWidePasses() };
    if ((await this.#replicas.deliverInTurn()) === 0) return;
    const wasNarrow = (await countWidePasses()) === before.widePasses;
    if (!wasNarrow) return;
    if (this.outcome.writes > before.writes) this.outcome.narrowEdits++;

    const { changes } = await render(this.#world, [...this.#objects.values()], this.#clock);
    const missed = changes.find((change) => this.#isOfInput(change.object, object));
    if (missed) this.#fail("narrow equals wide", describeEdit(`a wide pass would still ${missed.verb}`, missed.object));
  }

  /** Whether the object is the input itself, or was generated for it. */
  #isOfInput(object: KubeObject, input: KubeObject): boolean {
    if (objectKey(object) === objectKey(input)) return true;
    const reconcilers = this.#replicas.functions.flatMap(({ reconcilers }) => reconcilers);
    return reconcilers.some(({ scope, inputs = [], owns = [] }) => {
      const mark = inputs.find(({ kind }) => isKind(input, kind))?.mark?.(input);
      const isInScope = scope === "cluster" || object.metadata.namespace === input.metadata.namespace;
      return mark && isInScope && owns.some(({ kind, sourceOf }) => isKind(object, kind) && sourceOf(object) === mark);
    });
  }

  /** The busy tenant's events are ahead in each queue, and it edits again as soon as anything of its own is written. */
  async #applyBesideBusyTenant(object: KubeObject, outage: boolean): Promise<void> {
    await this.#replicas.calm();
    this.#note(
      () => `a tenant starts to edit without pause${outage ? ", and the others' writes fail for a while" : ""}`,
    );
    await this.#edit(() => this.#user.apply(...this.#world.busyTenant(++this.#busyTenant.edits)));
    await this.#step({ type: "apply", object });
    this.#busyTenant.isEditing = true;
    try {
      await this.#replicas.deliverInTurn(
        (call) => outage && isWrite(call) && !isBookkeeping(call.kind) && !isBusy(call),
      );
      await this.#replicas.sweep();
    } catch (error) {
      if (!(error instanceof Unsettled)) throw error;
      return this.#fail("fairness", `while that tenant edits, ${error.message}`);
    } finally {
      this.#busyTenant.isEditing = false;
    }
    const { changes } = await render(this.#world, [...this.#objects.values()], this.#clock);
    const waiting = changes.find((change) => !isBusy(change.object.metadata));
    if (waiting)
      this.#fail("fairness", describeEdit(`another tenant still waits for the ${waiting.verb} of`, waiting.object));
  }

  /** `actor` is who is taken to have changed a generated object, if the edit changes one. */
  async #edit(edit: () => Promise<unknown>, actor: Actor = "garbage collector"): Promise<void> {
    await this.#clock.advance(1000);
    await edit();
    const changes = this.#takeChanges();
    const isOutput = ({ before }) => this.#generated.has(before?.metadata.uid);
    if (!changes.every(isOutput)) this.#safety.edited(this.#inputs);
    if (changes.some(isOutput)) await this.#checkSafety(actor);
    else this.#judge(await this.#safety.trafficChanged([...this.#objects.values()], this.#inputs));
  }

  async #call(replica: string, call: Call, proceed: () => Promise<unknown>): Promise<unknown> {
    if (isBookkeeping(call.kind)) return proceed();
    const { signal } = call.args.at(-1);
    let pass = signal && this.#passes.get(signal);
    if (!isWrite(call)) {
      if (!pass || pass.wrote) pass = this.#safety.newPass(replica);
      if (signal) this.#passes.set(signal, pass);
      pass.reads.set(call.kind, this.#safety.state);
      return proceed();
    }

    pass.wrote = true;
    const result = await proceed();
    this.outcome.writes++;
    if (call.verb === "create") this.#generated.add(result.metadata.uid);
    this.#note(() => describeWrite(replica, call));
    for (const change of this.#takeChanges()) this.#checkTheft(change);
    await this.#checkSafety(pass);
    if (this.#busyTenant.isEditing && isBusy(call)) {
      await this.#user.apply(...this.#world.busyTenant(++this.#busyTenant.edits));
      this.#takeChanges();
    }
    return result;
  }

  /** What differs from the last look, garbage collection included. The sources announce each change. */
  #takeChanges() {
    const earlier = this.#objects;
    const objects = this.#cluster.objects().filter((object) => !isBookkeeping(object));
    this.#objects = new Map(objects.map((object) => [objectKey(object), object]));
    const changes = [...new Set([...earlier.keys(), ...this.#objects.keys()])]
      .map((key) => ({ before: earlier.get(key), after: this.#objects.get(key) }))
      .filter(({ before, after }) => before !== after);
    for (const { before, after } of changes) {
      this.#replicas.announce(after ? (before ? "update" : "add") : "delete", after ?? before);
    }
    return changes;
  }

  async #checkSafety(by: Actor): Promise<void> {
    this.#judge(await this.#safety.changed([...this.#objects.values()], this.#inputs, by));
  }

  #judge({ windows, opened }: { windows: Set<Window>; opened: string[] }): void {
    for (const window of windows) this.outcome.windows.add(window);
    if (opened.length > 0) this.#fail("safety", `now gets through: ${opened[0]}`);
  }

  #checkTheft({ before, after }: { before?: KubeObject; after?: KubeObject }): void {
    if (!before || this.#generated.has(before.metadata.uid)) return;
    const theirs = (object) => {
      const { metadata, ...content } = this.#world.withoutOurs(object);
      return { ...content, metadata: { ...metadata, resourceVersion: undefined, generation: undefined } };
    };
    const released = !after && isTerminating(before) && theirs(before).metadata.finalizers.length === 0;
    if (released || (after && equalJson(theirs(before), theirs(after)))) return;
    this.#fail("no leak or theft", `${describeObject(before)} is not ours to ${after ? "change" : "delete"}`);
  }

  async #settle(): Promise<void> {
    this.#note(() => "faults stop, and one sweep follows");
    await this.#replicas.calm();
    await this.#replicas.sweep();
    const objects = [...this.#objects.values()];
    const [again] = (await render(this.#world, objects, this.#clock)).changes;
    if (again) return this.#fail("convergence", describeEdit(`render would still ${again.verb}`, again.object));

    const fresh = await render(this.#world, this.#inputs, this.#clock);
    const [open] = await this.#safety.settled(this.#inputs, objects, fresh.objects);
    if (open) return this.#fail("safety", `still gets through: ${open}`);
    if (fresh.findings.every((finding) => !this.#world.dependsOnHistory(finding))) this.#expectSame(fresh.objects);

    const { writes } = this.outcome;
    await this.#replicas.deliverAll();
    await this.#replicas.sweep();
    if (this.outcome.writes > writes) this.#fail("quiet", "something was written to a settled cluster");
  }

  #expectSame(rendered: readonly KubeObject[]): void {
    const inputs = new Set(this.#inputs.map(objectKey));
    const wanted = new Map(rendered.map((object) => [objectKey(object), object]));
    const essence = (object?: KubeObject) => {
      if (!object) return undefined;
      const { metadata, ...content } = this.#world.essence?.(object) ?? object;
      return { ...content, labels: metadata.labels, annotations: metadata.annotations, of: metadata.ownerReferences };
    };
    for (const key of new Set([...wanted.keys(), ...this.#objects.keys()])) {
      const [is, should] = [essence(this.#objects.get(key)), essence(wanted.get(key))];
      const isRemembered = !should && this.#world.remembers?.(this.#objects.get(key));
      if (inputs.has(key) || isRemembered || equalJson(is, should)) continue;
      this.#fail("convergence", `${key} is ${JSON.stringify(is)}, and the inputs alone give ${JSON.stringify(should)}`);
    }
  }

  /** With every input deleted and every event lost, one sweep must leave nothing behind. */
  async #tearDown(): Promise<void> {
    this.#note(() => "user deletes every input, and one sweep follows");
    // An account stays closed for as long as Pods run as it.
    const lasting = this.#world.scenery.filter(({ kind }) => kind !== "Pod");
    const scenery = new Set(lasting.map(objectKey));
    await this.#edit(async () => {
      await this.#user.delete(...this.#inputs.filter((object) => !scenery.has(objectKey(object))));
      await this.#user.apply(...lasting);
    });
    await this.#replicas.calm();
    await this.#replicas.sweep();
    const left = [...this.#objects].find(([key]) => !scenery.has(key));
    if (left) this.#fail("no leak or theft", describeEdit("left behind:", left[1]));
  }

  #note(line: () => string): void {
    if (!this.outcome.failure) this.outcome.trace.push(line);
  }

  #fail(check: Check, problem: string): void {
    this.outcome.failure ??= { check, problem };
  }
}
