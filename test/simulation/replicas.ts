/** Three real apps whose every API call waits until the scheduler lets it through, and the faults between them. */
import { isKind } from "../../shared/cluster/kind.ts";
import {
  ApiError,
  apiServerEvent,
  type CloudEvent,
  type Cluster,
  type KubeObject,
  type MeshApp,
  pingEvent,
  toHttp,
  UnreachableError,
} from "../../shared/index.ts";
import { listWatches } from "../../shared/reconcile/reconciler.ts";
import { createLogger } from "../../shared/runtime/logger.ts";
import { idle, type ManualClock } from "../support/clock.ts";
import { type Call, intercept, isWrite } from "../support/intercept.ts";
import type { Random } from "./random.ts";
import { appOf, type World } from "./world.ts";

const REPLICAS = 3;
const MAX_CALLS_TO_FINISH = 2000;

export class Unsettled extends Error {}

export interface Witness {
  /** Makes the call, watching what it does. */
  call(replica: string, call: Call, proceed: () => Promise<unknown>): Promise<unknown>;
  note(line: string): void;
}

interface Replica {
  name: string;
  app: MeshApp;
  parked: { call: Call; proceed: () => Promise<unknown>; answer: (result: Promise<unknown>) => void }[];
  requests: number;
  /** Moves for which it stands still, so that its next write is made from stale reads. */
  stalledFor: number;
  problems: string[];
}

export class Replicas {
  readonly #world: World;
  readonly #cluster: Cluster;
  readonly #clock: ManualClock;
  readonly #witness: Witness;
  readonly #replicas: Replica[];
  #started = 0;
  /** Sent by the sources, and not yet delivered. */
  #events: { to: string; event: CloudEvent }[] = [];

  constructor(world: World, cluster: Cluster, clock: ManualClock, witness: Witness) {
    this.#world = world;
    this.#cluster = cluster;
    this.#clock = clock;
    this.#witness = witness;
    this.#replicas = Array.from({ length: REPLICAS }, () => this.#start());
  }

  get functions() {
    return this.#replicas[0].app.functions;
  }

  /** What an ApiServerSource does when an object changes. */
  announce(action: "add" | "update" | "delete", object: KubeObject): void {
    for (const { name, reconcilers = [] } of this.functions) {
      const watched = reconcilers.flatMap(listWatches).some(({ kind }) => isKind(object, kind));
      if (watched) this.#events.push({ to: name, event: apiServerEvent(action, object) });
    }
  }

  async move(random: Random): Promise<void> {
    const busy = this.#replicas.filter((replica) => replica.stalledFor-- <= 0 && replica.parked.length > 0);
    const aboutToWrite = busy.filter(({ parked }) => parked.some(({ call }) => isWrite(call)));
    const anyone = () => random.pick(this.#replicas);
    await random.weighted(
      [busy.length > 0 ? 80 : 0, () => this.#release(random.pick(busy), random)],
      [this.#events.length > 0 ? 10 : 0, () => this.#deliverAny(anyone(), random)],
      [0.5, () => void this.#send(anyone(), random.pick(this.functions).name, pingEvent())],
      [0.5, () => this.#forge(random)],
      [
        aboutToWrite.length > 0 ? 12 : 0,
        () => Object.assign(random.pick(aboutToWrite), { stalledFor: random.below(80) }),
      ],
      [aboutToWrite.length > 0 ? 6 : 0, () => this.#kill(random.pick(aboutToWrite))],
      [busy.length > 0 ? 0.5 : 0, () => this.#kill(random.pick(busy))],
      [0.5, () => this.#clock.advance(random.pick([1000, 11_000, 31_000]))],
    );
    await idle();
  }

  /** Lets the requests in flight end, with no fault. Events not yet delivered are lost. */
  async calm(): Promise<void> {
    await this.#finish();
    this.#events = [];
  }

  /** One ping to each function, with no fault. */
  async sweep(): Promise<void> {
    const [replica] = this.#replicas;
    replica.problems = [];
    for (const { name } of this.functions) this.#send(replica, name, pingEvent());
    await this.#finish();
    if (replica.problems.length > 0) throw new Unsettled(`a sweep without faults failed: ${replica.problems}`);
  }

  /** Delivers the events that are waiting, to a replica other than the one that sweeps. */
  async deliverAll(): Promise<void> {
    for (const { to, event } of this.#events.splice(0)) this.#send(this.#replicas[1], to, event);
    await this.#finish();
  }

  /**
   * Delivers the waiting events as a source does: to one replica, and a kind's next event only once the last is answered.
   * The calls that `fails` picks get a 500. Returns how many events there were.
   */
  async deliverInTurn(fails?: (call: Call) => boolean): Promise<number> {
    const events = this.#events.splice(0);
    const queues = Map.groupBy(events, ({ to, event }) => `${to} ${event.extensions.kind}`);
    const deliveries = [...queues.values()].map(async (queue) => {
      for (const { to, event } of queue) await this.#send(this.#replicas[0], to, event);
    });
    await this.#finish(fails);
    await Promise.all(deliveries);
    return events.length;
  }

  #start(): Replica {
    const replica = { name: `replica ${++this.#started}`, parked: [], requests: 0, stalledFor: 0, problems: [] };
    const cluster = intercept(
      this.#cluster,
      (call, proceed) => new Promise((answer) => replica.parked.push({ call, proceed, answer })),
    );
    const log = createLogger("error", ({ problem }) => replica.problems.push(problem));
    return Object.assign(replica, { app: appOf(this.#world, { cluster, clock: this.#clock, log }) });
  }

  /** Its calls are never answered, and its memory is gone. */
  #kill(replica: Replica): void {
    this.#witness.note(`${replica.name} is killed`);
    this.#replicas[this.#replicas.indexOf(replica)] = this.#start();
  }

  #deliverAny(replica: Replica, random: Random): void {
    const index = random.below(this.#events.length);
    const { to, event } = this.#events[index];
    const [lost, repeated] = [random.chance(0.15), random.chance(0.15)];
    if (!repeated) this.#events.splice(index, 1);
    if (!lost) this.#send(replica, to, event);
  }

  #forge(random: Random): void {
    const object = this.#world.input(random);
    const resourceVersion = random.pick(["1", "999999", "x"]);
    this.announce(random.pick(["add", "delete"]), { ...object, metadata: { ...object.metadata, resourceVersion } });
  }

  #send(replica: Replica, to: string, event: CloudEvent): Promise<void> {
    const { headers, body } = toHttp(event);
    const request = { method: "POST", body, headers: { ...headers, "content-length": `${Buffer.byteLength(body)}` } };
    replica.requests++;
    return Promise.resolve(replica.app.request(`/${to}`, request)).then(({ status }) => {
      replica.requests--;
      if (status === 503) this.#events.push({ to, event });
    });
  }

  async #release(replica: Replica, random?: Random, fails?: (call: Call) => boolean): Promise<void> {
    const [{ call, proceed, answer }] = replica.parked.splice(random?.below(replica.parked.length) ?? 0, 1);
    const fault = fails?.(call) ? 500 : random?.chance(isWrite(call) ? 0.12 : 0.02) && random.pick(faultsOf(call));
    if (fault) this.#witness.note(`${replica.name}: ${call.verb} ${call.kind.kind} ${call.name ?? ""} gets ${fault}`);
    if (typeof fault === "number") return answer(Promise.reject(new ApiError(fault, "Injected", "injected")));

    const result = await this.#witness.call(replica.name, call, proceed).then(
      (value) => () => Promise.resolve(value),
      (error) => () => Promise.reject(error),
    );
    answer(fault ? Promise.reject(new UnreachableError("the answer was lost")) : result());
  }

  async #finish(fails?: (call: Call) => boolean): Promise<void> {
    for (let calls = 0; calls < MAX_CALLS_TO_FINISH; calls++) {
      await idle();
      const busy = this.#replicas.filter(({ parked }) => parked.length > 0);
      if (busy.length > 0) await this.#release(busy[calls % busy.length], undefined, fails);
      else if (this.#replicas.every(({ requests }) => requests === 0)) return;
      // What is left waits for its turn to read.
      else await this.#clock.advance(1000);
    }
    throw new Unsettled("the replicas never come to rest");
  }
}

function faultsOf(call: Call) {
  return isWrite(call) ? [409, 429, 500, 503, "no answer", "no answer"] : [429, 500, "no answer"];
}
