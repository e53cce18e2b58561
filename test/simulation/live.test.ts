import { expect, test } from "bun:test";
import { hasStatus } from "../../shared/cluster/errors.ts";
import { isTerminating } from "../../shared/cluster/object.ts";
import { ifServed } from "../../shared/cluster/reader.ts";
import { apiServerEvent, pingEvent, toHttp } from "../../shared/index.ts";
import { listKinds } from "../../shared/reconcile/reconciler.ts";
import { systemClock } from "../../shared/runtime/clock.ts";
import { servers } from "../support/cli.ts";
import { Harness } from "../support/harness.ts";
import { liveSuite } from "../support/live.ts";
import { Random } from "./random.ts";
import { render } from "./render.ts";
import { together } from "./world.ts";
import { WORLDS } from "./worlds/all.ts";

const NAMES = ["traffic-target", "auth-policy", "route"];
const CRDS = ["istio", "smi", "gateway-api", "kuadrant", "authorino", "openshift", "kuadrant-apim", "limitador"];
const KILLS = 6;

liveSuite("two processes that are killed at random", { crds: CRDS, only: "project" }, (live) => {
  const start = servers();
  const serve = () => start(["serve", ...NAMES], { env: { KUBECONFIG: live.kubeconfig } });
  const send = ({ url }, event) => Promise.all(NAMES.map((name) => fetch(`${url}/${name}`, toHttp(event))));
  const writesOf = ({ stderr }) => stderr.split("object written").length - 1;

  test("leave a cluster that one sweep brings to rest", async () => {
    const world = together(...NAMES.map((name) => WORLDS[name]));
    const user = new Harness(world.factories, { cluster: live.cluster });
    const random = new Random(1);
    await user.apply(...world.scenery);
    const processes = await Promise.all([serve(), serve()]);

    async function edit() {
      const object = world.input(random);
      // With no controller manager, a deleted namespace would stay terminating and refuse every later input.
      const change = random.chance(0.2) && object.kind !== "Namespace" ? user.delete(object) : user.apply(object);
      // The real API server refuses some bad inputs, and the edit may race with a process.
      await change.catch((error) => expect(hasStatus(error, 400, 404, 409, 422), error.message).toBe(true));
      return apiServerEvent("update", object, "Reference");
    }

    for (let interrupted = 0; interrupted < KILLS; ) {
      const events = [];
      for (let count = 0; count < 8; count++) events.push(await edit());
      const victim = random.below(2);
      const goal = writesOf(processes[victim]) + 1 + random.below(3);
      let answered = false;
      const answers = Promise.allSettled(events.flatMap((event) => processes.map((to) => send(to, event)))).finally(
        () => {
          answered = true;
        },
      );
      while (!answered && writesOf(processes[victim]) < goal) await Bun.sleep(2);
      await processes[victim].stop("SIGKILL");
      if ((await answers).some(({ status }) => status === "rejected")) interrupted++;
      processes[victim] = await serve();
    }

    expect((await send(processes[0], pingEvent())).map(({ status }) => status)).toEqual([204, 204, 204]);
    const kinds = new Set(user.app.functions.flatMap(({ reconcilers }) => reconcilers.flatMap(listKinds)));
    const lists = await Promise.all([...kinds].map((kind) => ifServed(user.list(kind))));
    const objects = lists.flatMap((list) => list ?? []);
    expect(objects.filter(({ kind }) => kind === "AuthorizationPolicy").length).toBeGreaterThan(2);
    expect(objects.filter(isTerminating)).toEqual([]);
    expect((await render(world, objects, systemClock)).changes).toEqual([]);
    await user.expectQuiet();
  }, 400_000);
});
