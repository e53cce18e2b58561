/** One controller on a new API server: a burst, then one edit while it runs, then one that it has to start for. */
import { inspect } from "node:util";
import pLimit from "p-limit";
import { createApp } from "../../../shared/app/app.ts";
import { listKinds, listWatches } from "../../../shared/reconcile/reconciler.ts";
import { crdsOf } from "../../support/api-server/crds.ts";
import { freePorts } from "../../support/api-server/daemon.ts";
import { realApi } from "../api-servers.ts";
import type { Bench } from "../bench.ts";
import type { Api } from "../product.ts";
import { Program } from "../program.ts";
import { Mirror, Source } from "./watchers.ts";
import type { Workload } from "./workloads.ts";

/** With every write in place and no event on its way, this much silence ends a phase. It is not counted. */
const QUIET_MS = 500;
/** Lets the pacing of reads that a burst brings on wear off. */
const REST_MS = 1500;

export async function trial(bench: Bench, workload: Workload, side: "meshwright" | "operator") {
  const { inputs, outputs, marked } = workload;
  await using api = await realApi(workload.crds.flatMap((set) => crdsOf(set, false)));
  const { cluster } = api;
  const [
    {
      reconcilers: [reconciler],
    },
  ] = createApp([workload.factory], { cluster, env: {} }).functions;
  const kinds = listKinds(reconciler);
  const kindOf = (object) => kinds.find(({ kind }) => kind === object.kind);
  const watched = listWatches(reconciler).map(({ kind }) => kind);
  await createAll(cluster, kindOf, workload.scenery);

  await using held = new AsyncDisposableStack();
  const [port] = await freePorts(1);
  const url = `http://127.0.0.1:${port}/`;
  const pod = bench.product.pod(api);
  let program: Program;
  let listening = Promise.withResolvers<string>();
  function launch(): void {
    if (side === "operator") {
      program = held.use(
        new Program([bench.peers.operator.path, workload.name], { env: { KUBECONFIG: api.kubeconfig } }),
      );
      return;
    }
    program = held.use(new Program(bench.product.serve(workload.name, port), pod));
    const isUp = () => fetch(`${url}healthz`).catch(() => false);
    program.until(isUp).then(() => listening.resolve(url), listening.reject);
  }

  const written = new Set([...outputs, ...marked].map(kindOf));
  using mirror = await new Mirror().watch(cluster, [...written]);
  using source = await new Source(() => listening.promise).watch(cluster, side === "operator" ? [] : watched);
  const isQuiet = () => Math.min(mirror.quietMs(), source.quietMs()) > QUIET_MS;
  const settled = (isDone: () => unknown) => program.until(() => isQuiet() && isDone(), 50);
  const differs = (wanted) => !isAsWanted(mirror.find(wanted)?.object, wanted);
  const requestsSoFar = () => countRequests(api, [...kinds.map(({ plural }) => plural), "events"]);

  launch();
  if (side === "operator") await untilIdle(program);
  else await listening.promise;

  const beforeBurst = await requestsSoFar();
  const startedAt = performance.now();
  for (const input of inputs) await cluster.create(kindOf(input), input);
  const firstWrong = () => [...outputs, ...marked].find(differs);
  await settled(() => !firstWrong()).catch((error) => {
    const [wanted, found] = [firstWrong(), firstWrong() && mirror.find(firstWrong())?.object];
    throw new Error(`${error.message}\n${inspect({ wanted, found }, { depth: null })}`);
  });
  const generated = mirror.count(new Set(outputs.map(({ kind }) => kind)));
  if (generated !== outputs.length) throw new Error(`${side} generated ${generated} objects, not ${outputs.length}`);
  const burst = {
    outputsSeconds: (Math.max(...outputs.map((output) => mirror.find(output).firstAt)) - startedAt) / 1000,
    drainedSeconds: (Math.max(mirror.activeAt, source.activeAt) - startedAt) / 1000,
    requestsPerObject: ((await requestsSoFar()) - beforeBurst - inputs.length) / (outputs.length + marked.length),
  };

  /** Milliseconds from the stored edit until its output shows it. */
  async function edit(mark: string, then = () => {}): Promise<number> {
    const { input, patch, output } = workload.edit(mark);
    await cluster.patch(kindOf(input), input.metadata, patch);
    const editedAt = performance.now();
    then();
    await settled(() => JSON.stringify(mirror.find(output).object.spec).includes(mark));
    return mirror.find(output).lastAt - editedAt;
  }

  await Bun.sleep(REST_MS);
  const beforeEdit = await requestsSoFar();
  const warmMs = await edit("warm");
  const editRequests = (await requestsSoFar()) - beforeEdit - 1;

  await program[Symbol.asyncDispose]();
  listening = Promise.withResolvers();
  return { ...burst, editRequests, warmMs, coldMs: await edit("cold", launch) };
}

/** Statuses are set as a gateway controller would set them. */
async function createAll(cluster, kindOf, objects): Promise<void> {
  const create = async ({ status, ...object }) => {
    await cluster.create(kindOf(object), object);
    if (status) await cluster.patch(kindOf(object), object.metadata, { status }, { subresource: "status" });
  };
  const limit = pLimit(8);
  const isNamespace = ({ kind }) => kind === "Namespace";
  for (const stage of [objects.filter(isNamespace), objects.filter((object) => !isNamespace(object))]) {
    await Promise.all(stage.map((object) => limit(create, object)));
  }
}

/** The operator has filled its caches once it stops working. */
async function untilIdle(program: Program): Promise<void> {
  await program.until(async () => {
    const before = program.cpuMs();
    await Bun.sleep(QUIET_MS);
    return program.cpuMs() - before < 2;
  });
}

/** A `spec` must be equal. Elsewhere, `found` may have more fields. */
function isAsWanted(found, { spec, ...rest }): boolean {
  return includes(found, rest) && (spec === undefined || Bun.deepEquals(found.spec, spec));
}

function includes(found, wanted): boolean {
  if (typeof wanted !== "object") return found === wanted;
  return Object.entries(wanted).every(([key, value]) => includes(found?.[key], value));
}

/** As the API server counts them, whoever sent them. Watches are left out. */
async function countRequests({ url, ca, token }: Api, resources: string[]): Promise<number> {
  const response = await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${token}` }, tls: { ca } });
  const series = /^apiserver_request_total\{.*\bresource="(\w+)".*\bverb="(\w+)".* (\S+)$/gm;
  return [...(await response.text()).matchAll(series)]
    .filter(([, resource, verb]) => resources.includes(resource) && verb !== "WATCH")
    .reduce((total, [, , , count]) => total + Number(count), 0);
}
