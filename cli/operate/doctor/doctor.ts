/** Examines a cluster. It stores nothing there, and a check that cannot be made is a fault, never a pass. */

import { broken, type Fault, risky } from "../../../shared/app/fault.ts";
import { listMissingInputs } from "../../../shared/app/function.ts";
import type { Cluster } from "../../../shared/cluster/cluster.ts";
import { hasStatus } from "../../../shared/cluster/errors.ts";
import { resourceName } from "../../../shared/cluster/kind.ts";
import { createReader, type Reader } from "../../../shared/cluster/reader.ts";
import { ApiServerSource, Broker, KnativeService, PingSource } from "../../../shared/deploy/kinds.ts";
import { installNames } from "../../../shared/deploy/names.ts";
import { messageOf } from "../../../shared/runtime/logger.ts";
import { type Deployed, hasInputs, hasPolicies, listInstalled, owningFunction } from "../installation.ts";
import { runningPredecessors } from "../predecessor.ts";
import { checkApis, missingApis } from "./apis.ts";
import { type CheckContext, rememberingReader, servedVersions } from "./check-context.ts";
import { checkWatches, detectRequirements } from "./components.ts";
import { checkLeftovers } from "./leftovers.ts";
import { checkReadiness, readinessFault } from "./readiness.ts";
import { checkRights } from "./rights.ts";
import { checkRollouts } from "./rollouts.ts";
import { checkSweeps, type LastSweep, listLastSweeps } from "./sweeps.ts";
import { checkCertificate, checkRegistration } from "./webhook.ts";

export interface Section {
  /** A function's name, or `knative`. */
  name: string;
  installed: boolean;
  /** For a function that is not installed: the APIs for want of which it has no use here, and is not checked. */
  lacks?: string[];
  /** The folders of `knative/components` that this cluster's CRDs call for. */
  components: string[];
  lastSweeps?: LastSweep[];
  /** The names of the checks that found nothing. */
  passed: string[];
  faults: (Fault & { check: string })[];
}

export interface DoctorOptions {
  cluster: Cluster;
  namespace: string;
  now: number;
  /** The user has named the functions, so each is checked even where it has no use. */
  named?: boolean;
}

type Checks = Record<string, () => Promise<Fault[]>>;

export async function examine(functions: readonly Deployed[], options: DoctorOptions): Promise<Section[]> {
  const { cluster, namespace, now, named } = options;
  const reader = rememberingReader(createReader(cluster));
  const contexts = functions.map(
    (deployed): CheckContext => ({
      ...deployed,
      reader,
      namespace,
      now,
      servedVersions: (kind) => servedVersions(reader, kind),
      installed: async (kind) =>
        (await listInstalled(reader, kind, namespace)).filter((object) => owningFunction(object) === deployed.name),
    }),
  );
  const isPartial = !named && functions.some(({ service }) => service);
  return Promise.all([
    examineKnative(reader, namespace, functions),
    ...contexts.map((context) => examineFunction(context, { named, isPartial })),
  ]);
}

async function examineKnative(reader: Reader, namespace: string, functions: readonly Deployed[]): Promise<Section> {
  const outcome = await run({
    crds: () => missingApis(reader, [KnativeService, ApiServerSource, PingSource]),
    broker: async () =>
      (await listInstalled(reader, Broker, namespace)).flatMap((broker) => readinessFault(broker, Broker) ?? []),
    install: async () =>
      functions.some(({ service }) => service)
        ? []
        : [broken("NotInstalled", `No function is installed in ${namespace}.`, "Follow docs/install.md.")],
  });
  const installed = !outcome.faults.some(({ reason }) => reason === "MissingCrd");
  return { name: "knative", installed, components: [], ...outcome };
}

async function examineFunction(context: CheckContext, { named = false, isPartial = false }): Promise<Section> {
  const { name, service, reader, operations } = context;
  // If these reads fail, so do the checks that make them again, and those say why.
  const missing = service || named ? [] : await listMissingInputs(reader, context.meshFunction).catch(() => []);
  if (missing.length > 0) {
    const lacks = missing.map((kind) => `${resourceName(kind)} (${kind.versions.join(", ")})`);
    return { name, installed: false, lacks, components: [], passed: [], faults: [] };
  }
  const fit = await detectRequirements(context).catch(() => undefined);

  const own = Object.entries(operations.checks ?? {}).map(([check, find]) => [check, () => find(reader)]);
  const outcome = await run({
    crds: () => checkApis(context),
    ...(service ? installChecks(context) : { install: async () => [notInstalledFault(context)] }),
    ...Object.fromEntries(own),
    ...(operations.predecessor && { operator: () => runningPredecessors(reader, context) }),
    ...((operations.adoption?.before ?? operations.adoption?.after) && { leftovers: () => checkLeftovers(context) }),
  });
  // A function that was left out of an install may have been left out on purpose.
  if (!service && isPartial) for (const fault of outcome.faults) fault.severity = "warning";
  if (service && !named && (await isIdle(context, outcome.faults))) {
    for (const fault of outcome.faults) if (!mattersWhileIdle(fault, name)) fault.severity = "warning";
  }
  const lastSweeps = service && (await listLastSweeps(context).catch(() => undefined));
  return { name, installed: service !== undefined, components: fit?.components ?? [], lastSweeps, ...outcome };
}

/** A webhook can refuse writes whether or not its function has anything to enforce, and a check that failed shows nothing. */
function mattersWhileIdle({ check, reason, problem }: Section["faults"][number], functionName: string): boolean {
  const isAboutWebhook =
    ["registration", "certificate"].includes(check) || problem.includes(installNames(functionName).webhook);
  return isAboutWebhook || reason === "NotChecked";
}

/** The default install has every function, and few clusters have every function's CRDs. Nothing goes unenforced there. */
async function isIdle(context: CheckContext, faults: readonly Fault[]): Promise<boolean> {
  const lacksCrds = faults.some(({ reason }) => reason === "MissingCrd");
  return lacksCrds && !(await hasPolicies(context.reader, context).catch(() => true));
}

function notInstalledFault({ name }: CheckContext): Fault {
  const problem = `${name} is not installed, so Meshwright enforces none of its policies.`;
  return risky(
    "NotInstalled",
    problem,
    `If it is wanted, apply knative/functions/${name}, or: meshwright manifests ${name}`,
  );
}

function installChecks(context: CheckContext): Checks {
  const { name, settingsError, meshFunction, reader } = context;
  if (settingsError) {
    const problem = `${name} cannot start with the settings of its Knative Service: ${settingsError.message}`;
    return { settings: async () => [broken("InvalidSettings", problem, "Correct them: see docs/settings.md.")] };
  }
  return {
    watches: () => checkWatches(context),
    rights: () => checkRights(context),
    readiness: () => checkReadiness(context),
    rollouts: () => checkRollouts(context),
    sweeps: async () => ((await hasInputs(reader, context)) ? checkSweeps(context) : []),
    ...(meshFunction.webhook && {
      registration: () => checkRegistration(context),
      certificate: () => checkCertificate(context),
    }),
  };
}

async function run(checks: Checks): Promise<Pick<Section, "passed" | "faults">> {
  const results = await Promise.all(
    Object.entries(checks).map(async ([check, find]) => ({
      check,
      faults: await find().catch((error) => [unchecked(check, error)]),
    })),
  );
  return {
    passed: results.filter(({ faults }) => faults.length === 0).map(({ check }) => check),
    faults: results.flatMap(({ check, faults }) => faults.map((fault) => ({ check, ...fault }))),
  };
}

function unchecked(check: string, error: unknown): Fault {
  const remedy = hasStatus(error, 403)
    ? "Run doctor as a user who has that right."
    : "Resolve that, and run doctor again.";
  return broken("NotChecked", `The check "${check}" could not be made: ${messageOf(error)}`, remedy);
}
