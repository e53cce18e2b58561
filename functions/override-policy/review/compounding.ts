/**
 * Finds the changes that pile up when rules run on their own result.
 *
 * A rule that puts `mirror/` before each image turns `web` into `mirror/web`, and that into `mirror/mirror/web`. Nothing
 * in a review says whether an object has been through the rules, so they are run twice and the results compared.
 */
import { jsonPatchBetween } from "../../../shared/patch/json-patch.ts";
import type { Subject } from "../policy/selector.ts";
import { decodeStep, type Path, toPointer, valueAt } from "../values/path.ts";

/** Restoring a path copies the maps above it, so past this many the fields at the top are named instead. */
const MAX_PATHS = 200;

/** The paths at which the second run changed the first one's result. */
export function findCompounding(incoming: Subject, once: Subject, twice: Subject): Path[] {
  const changed = jsonPatchBetween(once, twice).map(({ path }) => path.split("/").slice(1).map(decodeStep));
  const paths = changed.map((path) =>
    changed.length > MAX_PATHS ? path.slice(0, 1) : cutAtResizedList(path, [incoming, once, twice]),
  );
  return [...new Map(paths.map((path) => [toPointer(path), path])).values()];
}

/** An index means the same entry in all versions only while the list keeps its length. Otherwise the list is named. */
function cutAtResizedList(path: Path, versions: readonly Subject[]): Path {
  for (let end = 1; end < path.length; end++) {
    const values = versions.map((version) => valueAt(version, path.slice(0, end)));
    const lengths = new Set(values.map((value) => (Array.isArray(value) ? value.length : undefined)));
    if (lengths.size > 1) return path.slice(0, end);
  }
  return path;
}
