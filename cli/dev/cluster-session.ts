/** Dev mode on a live cluster. It stands in for Knative: an ApiServerSource and a PingSource for each function. */
import { setMaxListeners } from "node:events";
import { createApp, type MeshApp } from "../../shared/app/app.ts";
import type { FunctionFactory, MeshFunction } from "../../shared/app/function.ts";
import { resourceName } from "../../shared/cluster/kind.ts";
import { checkClusterConfig, connectCluster } from "../../shared/cluster/live/connect.ts";
import { qualifiedName } from "../../shared/cluster/object.ts";
import type { CloudEvent } from "../../shared/events/cloud-event.ts";
import { pingEvent, readObjectEvent } from "../../shared/events/knative.ts";
import { toHttp } from "../../shared/events/write.ts";
import { listWatches } from "../../shared/reconcile/reconciler.ts";
import { sleep } from "../../shared/runtime/clock.ts";
import type { Logger } from "../../shared/runtime/logger.ts";
import { listAdmissionPolicyKinds, type Survey, surveyCluster } from "../graph/survey.ts";
import { tell } from "../terminal.ts";
import type { Journal } from "./journal.ts";
import { KindSource } from "./kind-source.ts";
import { createRedactor } from "./redact.ts";
import type { DevSession } from "./session.ts";
import { withFindings } from "./with-findings.ts";

const PING_MS = 60_000;
/** The waits of Knative's adapter, which then drops the event and leaves it to the sweep. */
const RETRY_MS = [100, 200, 400, 800, 1600];

/** The functions of `running` write to the cluster. Those of `shown` only explain what the page shows. */
export async function openClusterSession(
  { running, shown }: Record<"running" | "shown", readonly FunctionFactory[]>,
  log: Logger,
  journal: Journal,
): Promise<DevSession> {
  const { server } = await checkClusterConfig();
  const cluster = connectCluster();
  const app = createApp(running, { cluster, log });

  const showing = createApp(shown, { cluster, dryRun: true });
  const policyKinds = listAdmissionPolicyKinds(showing.functions);
  await showing.close();

  /** The cluster is read only when the page is asked for, and then only if something has happened since. */
  let latest: { revision: string; survey: Promise<Survey> } | undefined;
  function survey(): Promise<Survey> {
    const { revision } = journal;
    if (latest?.revision === revision) return latest.survey;
    latest = { revision, survey: surveyCluster(shown, cluster).then((read) => withFindings(read)) };
    latest.survey.catch(() => {
      latest = undefined;
    });
    return latest.survey;
  }

  function record(name: string, event: CloudEvent): void {
    const hint = readObjectEvent(event);
    if (hint) journal.record(`${name}: ${event.type.split(".").at(-1)} of ${hint.kind} ${qualifiedName(hint)}`);
    else journal.touch();
  }

  return {
    app,
    source: `the cluster at ${server}`,
    redact: createRedactor(policyKinds),
    faults: [],
    journal,
    survey,
    async follow(signal) {
      setMaxListeners(0, signal);
      const drivers = app.functions.map((served) =>
        drive(app, served, signal, (event) => record(served.name, event)).catch((error) => {
          if (!signal.aborted) throw error;
        }),
      );
      await Promise.all(drivers);
    },
  };
}

/** Sends the function its events, until the signal aborts. */
export async function drive(
  app: MeshApp,
  { name, reconcilers = [] }: MeshFunction,
  signal: AbortSignal,
  onSent?: (event: CloudEvent) => void,
) {
  const { runtime } = app;
  const send = (event: CloudEvent) => deliver(app, name, event, signal).then(() => onSent?.(event));
  const kinds = new Map(reconcilers.flatMap(listWatches).map(({ kind }) => [resourceName(kind), kind]));
  const log = runtime.log.with({ function: name });
  const sources = [...kinds.values()].map((kind) => new KindSource(kind, { ...runtime, log }, send, signal));

  // Each watch's starting point is fixed before the first sweep, so that nothing falls between the two.
  await Promise.all(sources.map((source) => source.start()));
  await send(pingEvent());
  const watched = sources.filter(({ isWatching }) => isWatching).map(({ kind }) => kind.kind);
  tell(`${name}: watching ${watched.join(", ") || "nothing yet"}`);

  async function pingForever(): Promise<never> {
    while (true) {
      await sleep(runtime.clock, PING_MS, signal);
      await send(pingEvent());
    }
  }
  await Promise.all([pingForever(), ...sources.map((source) => source.run())]);
}

async function deliver(app: MeshApp, name: string, event: CloudEvent, signal: AbortSignal): Promise<void> {
  const isTaken = async () => (await app.request(`/${name}`, { ...toHttp(event), signal })).status !== 503;
  for (const delay of RETRY_MS) {
    if (await isTaken()) return;
    await sleep(app.runtime.clock, delay, signal);
  }
  if (!(await isTaken())) app.runtime.log.warn("event dropped; the next sweep makes up for it", { function: name });
}
