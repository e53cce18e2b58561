/** Compares each environment with its base, and adds a line for whatever could not be read. */

import { join } from "node:path";
import type { AccessChange } from "../../shared/analysis/diff/change.ts";
import { compareModels } from "../../shared/analysis/diff/compare.ts";
import type { ChangedObject } from "../../shared/analysis/diff/objects.ts";
import { takeFingerprint } from "../../shared/analysis/fingerprint.ts";
import { type LoadedChange, loadChange } from "../../shared/analysis/load.ts";
import type { FunctionFactory } from "../../shared/app/function.ts";
import { connectCluster } from "../../shared/cluster/live/connect.ts";
import type { Diagnostic } from "../../shared/offline/diagnostic.ts";
import { describeOrigin, InputError } from "../../shared/offline/input-error.ts";
import { STDIN } from "../../shared/offline/manifests/files.ts";
import { DEFINED_TWICE } from "../../shared/offline/manifests/inventory.ts";
import type { FilesInput } from "../../shared/offline/manifests/read.ts";
import { UNSUPPORTED_VERSION } from "../../shared/offline/manifests/unsupported.ts";
import { CONFIG_FILE } from "../../shared/offline/repository/sources.ts";
import { findUnreadChanges } from "../../shared/offline/repository/unread-changes.ts";
import { groupBy, unique } from "../../shared/runtime/collections.ts";
import { summarizeNames } from "../../shared/runtime/parse.ts";
import type { Config } from "../config.ts";
import { type Environment, listEnvironments, matchExcluded, readEnvironment, requireObjects } from "../environments.ts";
import type { FileOptions } from "../options.ts";
import { type InEnvironment, placeIn } from "./accept.ts";
import type { Base } from "./base.ts";

/** The code of a line about something that was not read. Such a line fails a review whatever `--fail-on` says. */
export const NOT_READ = "not-read";

/** The errors that leave it unknown what the base let in, by reason. */
const UNKNOWN_BASE = {
  [DEFINED_TWICE]: "the base defines objects twice, so it is not known which was in force",
  [UNSUPPORTED_VERSION]: "the base has objects whose apiVersion is not supported, so it is not known what they did",
};

export interface Review {
  objects: (ChangedObject & InEnvironment)[];
  access: (AccessChange & InEnvironment)[];
  /** The findings about the new files. Those about the base are left out, so that a change which repairs it can pass. */
  diagnostics: Diagnostic[];
}

export async function reviewAgainstCluster(
  factories: readonly FunctionFactory[],
  environment: Environment,
): Promise<Review> {
  const { preview } = await import("../../shared/analysis/diff/preview.ts");
  const input = await readEnvironment(environment);
  requireObjects(environment, input);
  const review = compare(await preview(connectCluster(), factories, input, environment), environment);
  // A cluster does not say which files have changed, so all that is unread counts.
  const unread = input.unread.map(({ path, reason }) => writeNotRead([path], reason, []));
  return { ...review, access: [...review.access, ...unread] };
}

export async function reviewAgainstBase(
  factories: readonly FunctionFactory[],
  base: Base,
  options: FileOptions,
  config: Config,
): Promise<Review> {
  const reviews: Review[] = [];
  const [readBefore, readAfter]: [FilesInput[], FilesInput[]] = [[], []];
  const environments = listEnvironments(options, config);
  for (const environment of environments) {
    const earlier = base.findEarlier(environment);
    const [before, after] = await Promise.allSettled([readEnvironment(earlier), readEnvironment(environment)]);
    if (after.status === "rejected") throw after.reason;
    // Files may hold nothing because a change deletes it all. A pipe that holds nothing has failed.
    if (environment.sources.some(({ path }) => path === STDIN)) requireObjects(environment, after.value);
    if (before.status === "rejected") {
      // A revision's files go by their names in the working tree, where the fault is not.
      const isRenamed = earlier.showPath && before.reason instanceof InputError;
      throw isRenamed ? new InputError("in the base", before.reason.message) : before.reason;
    }
    const sides = [
      { input: before.value, options: earlier },
      { input: after.value, options: environment },
    ] as const;
    reviews.push(compare(await loadChange(factories, ...sides), environment));
    readBefore.push({ ...before.value, manifests: [] });
    readAfter.push({ ...after.value, manifests: [] });
  }

  // A review of every environment answers for the whole repository.
  const isWhole = !options.file && options.env === undefined;
  const paths = isWhole ? [config.root] : environments.flatMap(({ sources }) => sources.map(({ path }) => path));
  const isExcluded = matchExcluded(options, config);
  const pairs = (await base.listFilePairs(paths)).filter(({ name }) => !isExcluded(name));
  const unread = groupBy(await findUnreadChanges(pairs, readBefore, readAfter), ({ reason }) => reason);
  const lines = [...unread].map(([reason, files]) => {
    const [names, versions] = [files.map(({ name }) => name), files.map(({ versions }) => versions)];
    return writeNotRead(names, `changed, but ${reason}`, versions);
  });

  return {
    objects: reviews.flatMap(({ objects }) => objects),
    access: [...reviews.flatMap(({ access }) => access), ...lines, ...listNarrowedScope(base.config, config, isWhole)],
    diagnostics: reviews.flatMap(({ diagnostics }) => diagnostics),
  };
}

function compare({ before, after, diagnostics, earlierDiagnostics = [] }: LoadedChange, { name }: Environment): Review {
  const { objects, access } = compareModels(before, after);
  const lines = Object.entries(UNKNOWN_BASE).flatMap(([fault, words]) => {
    const isFault = ({ severity, reason }: Diagnostic) => severity === "error" && reason === fault;
    // The new files have an error of their own if they still have the fault.
    const found = diagnostics.some(isFault) ? [] : earlierDiagnostics.filter(isFault);
    const places = unique(found.flatMap(({ origin }) => (origin ? describeOrigin(origin) : [])));
    return places.length > 0 ? [{ ...writeNotRead(places, words, []), ...found[0]?.origin }] : [];
  });
  return {
    objects: objects.map((object) => ({ ...object, environment: name })),
    access: [...access, ...lines].map((line) => placeIn(name, line)),
    diagnostics,
  };
}

/** A change could hide its own files by taking them out of the review. */
function listNarrowedScope(earlier: Config | undefined, config: Config, isWhole: boolean): AccessChange[] {
  if (!earlier) return [];
  const patterns = config.exclude.filter((pattern) => !earlier.exclude.includes(pattern));
  const dropped = Object.keys(earlier.environments).filter(
    (name) => isWhole && !Object.hasOwn(config.environments, name),
  );
  const file = join(config.root, CONFIG_FILE);
  return [
    ...(patterns.length > 0 ? [writeNotRead([file], `it now excludes ${summarizeNames(patterns)}`, patterns)] : []),
    ...(dropped.length > 0 ? [writeNotRead([file], `it no longer names ${summarizeNames(dropped)}`, dropped)] : []),
  ];
}

function writeNotRead(files: string[], reason: string, contents: unknown): AccessChange {
  return {
    direction: "unjudged",
    code: NOT_READ,
    fingerprint: takeFingerprint(NOT_READ, files, contents),
    summary: `${summarizeNames(files)}: ${reason}`,
    affects: files,
    file: files[0],
    line: 1,
  };
}
