/** Whole-cluster reconciliation for commands, which have no events and no time limit. */
import { isKind, type Kind } from "../cluster/kind.ts";
import { compareText } from "../cluster/object.ts";
import type { Runtime } from "../cluster/runtime.ts";
import { messageOf } from "../runtime/logger.ts";
import { Engine } from "./engine.ts";
import type { Finding } from "./plan.ts";
import type { Reconciler, Scope } from "./reconciler.ts";
import { scopeKey } from "./scope.ts";
import type { ScopeResult } from "./scope-runner.ts";
import type { SweepOptions } from "./sweep.ts";
import type { AppliedChange } from "./writer.ts";

const MAX_ROUNDS = 10;

export interface SweepReport {
  findings: Finding[];
  /** The changes are in the order in which each scope made them. One object may appear more than once. */
  changes: AppliedChange[];
  /** A failure without a scope is of the whole reconciler. */
  failures: { reconciler: string; scope?: Scope; error: unknown; problem: string }[];
  /** Reconcilers that had nothing to do, because the cluster does not serve their input kind. */
  unserved: { reconciler: string; kind: Kind }[];
}

type Functions = readonly { reconcilers?: readonly Reconciler[] }[];
type Options = Omit<SweepOptions, "budgetMs">;

/** Has each reconciler sweep once. It never rejects, and what fails is in the report. */
export async function sweepAll(functions: Functions, runtime: Runtime, options: Options = {}): Promise<SweepReport> {
  const reports: SweepReport[] = [];
  for (const reconciler of listReconcilers(functions)) reports.push(await sweepOne(reconciler, runtime, options));
  return merged(reports);
}

/** Sweeps until no reconciler has anything to write, since one's output may be another's input. */
export async function settle(functions: Functions, runtime: Runtime, options: Options = {}): Promise<SweepReport> {
  const reconcilers = listReconcilers(functions);
  const latest = new Map<Reconciler, SweepReport>();
  const changes: AppliedChange[][] = [];
  // A sweep ends settled, so a reconciler goes again only when another has since written something that it reads.
  const due = new Set(reconcilers);
  for (const reconciler of due) {
    due.delete(reconciler);
    const report = await sweepOne(reconciler, runtime, options);
    latest.set(reconciler, report);
    changes.push(report.changes);
    if (changes.length >= MAX_ROUNDS * reconcilers.length) {
      report.failures.push(failure(reconciler, new Error("the reconcilers keep undoing each other's writes")));
      break;
    }
    for (const other of reconcilers) if (other !== reconciler && readsAny(other, report.changes)) due.add(other);
  }
  return { ...merged([...latest.values()]), changes: changes.flat() };
}

/** A function's objects are no input to another that merely owns the same kind. */
function readsAny({ watches, reads = [] }: Reconciler, changes: readonly AppliedChange[]): boolean {
  const inputs = [...watches.map(({ kind }) => kind), ...reads];
  return changes.some(({ object }) => inputs.some((kind) => isKind(object, kind)));
}

async function sweepOne(reconciler: Reconciler, runtime: Runtime, options: Options): Promise<SweepReport> {
  try {
    const { results, unserved } = await new Engine(reconciler, runtime).sweep(options);
    options.signal?.throwIfAborted();
    results.sort((a, b) => compareText(scopeKey(a.scope), scopeKey(b.scope)));
    return buildReport(reconciler, results, unserved);
  } catch (error) {
    return failedReport(reconciler, error);
  }
}

export function buildReport(reconciler: Reconciler, results: readonly ScopeResult[], unserved?: Kind): SweepReport {
  return {
    findings: results.flatMap(({ findings }) => findings),
    changes: results.flatMap(({ changes }) => changes),
    failures: results.flatMap(({ scope, error }) => (error === undefined ? [] : failure(reconciler, error, scope))),
    unserved: unserved ? [{ reconciler: reconciler.name, kind: unserved }] : [],
  };
}

export function failedReport(reconciler: Reconciler, error: unknown): SweepReport {
  return { findings: [], changes: [], failures: [failure(reconciler, error)], unserved: [] };
}

function failure({ name }: Reconciler, error: unknown, scope?: Scope): SweepReport["failures"][number] {
  return { reconciler: name, scope, error, problem: messageOf(error) };
}

function listReconcilers(functions: Functions): Reconciler[] {
  return functions.flatMap(({ reconcilers = [] }) => reconcilers);
}

export function merged(reports: readonly SweepReport[]): SweepReport {
  return {
    findings: reports.flatMap(({ findings }) => findings),
    changes: reports.flatMap(({ changes }) => changes),
    failures: reports.flatMap(({ failures }) => failures),
    unserved: reports.flatMap(({ unserved }) => unserved),
  };
}
