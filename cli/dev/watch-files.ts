import { stat } from "node:fs/promises";
import { join } from "node:path";
import { CONFIG_FILE, findSources } from "../../shared/offline/repository/sources.ts";
import { sleep, systemClock } from "../../shared/runtime/clock.ts";
import { messageOf } from "../../shared/runtime/logger.ts";
import { findRoot } from "../config.ts";
import { chooseEnvironment } from "../environments.ts";
import type { FileOptions } from "../options.ts";

const POLL_MS = 200;
/** A large repository is polled less often, so that polling takes at most this share of the time. */
const BUSY_SHARE = 0.2;

/** The result differs whenever a file that the options lead to is written, replaced, added or removed. */
export async function describeFiles(options: FileOptions): Promise<string> {
  try {
    const environment = await chooseEnvironment(options);
    const sources = environment ? await findSources(environment.sources, environment) : [];
    const files = [
      join(findRoot(), CONFIG_FILE),
      ...sources.flatMap((each) => ("files" in each ? each.files : each.path)),
    ];
    const statuses = await Promise.all(files.map((path) => stat(path).catch(() => undefined)));
    return JSON.stringify([files, statuses.map((status) => status && [status.ino, status.size, status.ctimeMs])]);
  } catch (error) {
    return messageOf(error);
  }
}

/**
 * Yields once the files differ from `loaded` and have come to rest, so that a save in several steps counts once.
 * It polls, because file events lose track of a file that an editor replaces, and do not cross into containers.
 */
export async function* watchFiles(options: FileOptions, loaded: string, signal: AbortSignal): AsyncGenerator<void> {
  let [reported, previous] = [loaded, loaded];
  while (!signal.aborted) {
    const started = performance.now();
    const latest = await describeFiles(options);
    const pause = Math.min((performance.now() - started) / BUSY_SHARE, 10 * POLL_MS);
    if (latest === previous && latest !== reported) {
      reported = latest;
      yield;
    }
    previous = latest;
    await sleep(systemClock, Math.max(POLL_MS, pause));
  }
}
