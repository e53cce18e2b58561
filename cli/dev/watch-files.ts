import { stat } from "node:fs/promises";
import { listFiles } from "../../shared/offline/manifests/files.ts";
import { sleep, systemClock } from "../../shared/runtime/clock.ts";
import { messageOf } from "../../shared/runtime/logger.ts";

const POLL_MS = 200;

/** Differs whenever a file under `paths` is written, replaced, added or removed. */
export async function fingerprint(paths: readonly string[]): Promise<string> {
  try {
    const files = await listFiles(paths);
    const statuses = await Promise.all(files.map(({ path }) => stat(path)));
    return JSON.stringify([files, statuses.map(({ ino, size, ctimeMs }) => [ino, size, ctimeMs])]);
  } catch (error) {
    return messageOf(error);
  }
}

/**
 * Yields once the files differ from `loaded` and have come to rest, so that a save in several steps counts once.
 * It polls: file events lose track of a file that an editor replaces, and do not cross into containers.
 */
export async function* fileChanges(
  paths: readonly string[],
  loaded: string,
  signal: AbortSignal,
): AsyncGenerator<void> {
  let [reported, previous] = [loaded, loaded];
  while (!signal.aborted) {
    const latest = await fingerprint(paths);
    if (latest === previous && latest !== reported) {
      reported = latest;
      yield;
    }
    previous = latest;
    await sleep(systemClock, POLL_MS);
  }
}
