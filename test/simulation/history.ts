/** A history is data, so that it can be printed and shrunk. */
import { type KubeObject, objectKey } from "../../shared/cluster/object.ts";
import { Random } from "./random.ts";
import type { World } from "./world.ts";

export type Step =
  | { type: "apply"; object: KubeObject }
  | { type: "delete"; object: KubeObject }
  /** A hand edit of whichever generated object the seed picks. */
  | { type: "tamper"; seed: number }
  /** Replicas work, and faults strike, for so many moves of the scheduler. */
  | { type: "run"; seed: number; moves: number }
  /** An edit whose event is the only one delivered, so that a narrow pass meets whatever the lost events left undone. */
  | { type: "apply alone"; object: KubeObject }
  /** An edit beside a tenant that never stops editing. In an outage, its writes fail until the next sweep. */
  | { type: "apply beside a busy tenant"; object: KubeObject; outage: boolean }
  /** Faults stop, and everything is checked. */
  | { type: "settle" };

export function historyOf(world: World, seed: number): Step[] {
  const random = new Random(seed);
  const written: KubeObject[] = [];
  const apply = (object = world.input(random)): Step => {
    written.push(object);
    return { type: "apply", object };
  };
  const run = (): Step => ({ type: "run", seed: random.seed(), moves: 1 + random.below(random.pick([12, 40, 80])) });
  /** A small edit to what an object holds now, since only those are narrow. */
  const revise = () => {
    const latest = [...new Map(written.map((object) => [objectKey(object), object])).values()];
    return random.pick(latest.flatMap((object) => world.revise?.(object, random) ?? [])) ?? world.input(random);
  };
  /** The event of the first edit is lost, so the narrow pass of the second has to find that by its own reads. */
  const reviseAfterLostEvent = (): Step[] => {
    const lost = apply();
    const revised = { ...apply(revise()), type: "apply alone" };
    const settle = { type: "settle" };
    return world.isBeyondReads?.(lost.object, revised.object) ? [lost, settle, revised] : [settle, lost, revised];
  };
  const edit = () =>
    random.weighted<Step[]>(
      [8, () => [apply()]],
      // Going back to an earlier version is what makes a stale replica's writes fit.
      [3, () => [apply(random.pick(written))]],
      [3, () => [{ type: "delete", object: random.pick(written) }]],
      [1, () => [random.pick(written)].flatMap((object) => [{ type: "delete", object }, apply(object)])],
      [3, () => [{ ...apply(revise()), type: "apply alone" }]],
      [world.revise ? 2 : 0, reviseAfterLostEvent],
      [
        world.busyTenant ? 1 : 0,
        () => [{ ...apply(), type: "apply beside a busy tenant", outage: random.chance(0.5) }],
      ],
      [1, () => [{ type: "tamper", seed: random.seed() }]],
    );

  const start = Array.from({ length: (3 + random.below(6)) * world.factories.length }, () => apply());
  const edits = Array.from({ length: 3 + random.below(8) }, () => [...edit(), ...(random.chance(0.8) ? [run()] : [])]);
  return [...start, random.chance(0.8) ? { type: "settle" } : run(), ...edits.flat()];
}

/** A history from which no step can be dropped, and no run cut short, with `fails` still true. */
export async function shrink(history: Step[], fails: (history: Step[]) => Promise<boolean>): Promise<Step[]> {
  for (const [index, step] of [...history.entries()].reverse()) {
    const smaller = [history.toSpliced(index, 1)];
    if (step.type === "run" && step.moves > 1) {
      for (const moves of [step.moves >> 1, step.moves - 1]) smaller.push(history.with(index, { ...step, moves }));
    }
    for (const candidate of smaller) if (await fails(candidate)) return shrink(candidate, fails);
  }
  return history;
}
