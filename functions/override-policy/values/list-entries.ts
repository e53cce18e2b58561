/**
 * Whether a list already holds what a patch would add to it. Adding such an entry again would grow the list on every
 * update, and the API server refuses two containers or volumes of one name.
 */
import { equalJson, isJsonObject, type JsonObject, member } from "../../../shared/patch/json.ts";
import { sameQuantity } from "./quantity.ts";

/** The field that identifies an entry, by the name of its list, as in Kubernetes' strategic merge patches. */
const MERGE_KEYS = new Map([
  ["containers", "name"],
  ["env", "name"],
  ["imagePullSecrets", "name"],
  ["initContainers", "name"],
  ["volumeMounts", "mountPath"],
  ["volumes", "name"],
]);

/** The index of the entry that has the same merge key, or -1. Of two variables with one name, the last counts. */
export function findSameKey(listName: string, list: readonly unknown[], entry: JsonObject): number {
  const key = MERGE_KEYS.get(listName);
  if (key === undefined || typeof entry[key] !== "string") return -1;
  return list.findLastIndex((present) => isJsonObject(present) && present[key] === entry[key]);
}

/**
 * Whether `present` is what `entry` may have become since it was added. The API server adds defaults, drops empty
 * values and respells quantities, and other webhooks add to a container.
 *
 * Two entries that differ by a list or a map, such as the `to` of an egress rule, mean different things. They count as
 * the same only with `mayHaveGrown`.
 */
export function isSameEntry(listName: string, present: unknown, entry: JsonObject, mayHaveGrown: boolean): boolean {
  if (Object.keys(entry).length === 0) return false;
  // A toleration gets no defaults, and each further field narrows it.
  if (listName === "tolerations") return contains(present, entry, true) && contains(entry, present, true);
  return contains(present, entry, mayHaveGrown);
}

const isEmpty = (value: unknown) => !value || (typeof value === "object" && Object.keys(value).length === 0);

function contains(present: unknown, wanted: unknown, mayHaveGrown: boolean): boolean {
  if (present === undefined) return isEmpty(wanted);
  if (Array.isArray(wanted)) {
    if (!Array.isArray(present)) return false;
    if (mayHaveGrown && wanted.every(isJsonObject)) {
      return wanted.every((item) => present.some((other) => contains(other, item, true)));
    }
    return present.length === wanted.length && wanted.every((item, at) => contains(present[at], item, mayHaveGrown));
  }
  if (!isJsonObject(wanted)) return present === wanted;
  if (!isJsonObject(present)) return false;
  const holdsWanted = Object.entries(wanted).every(([key, value]) => {
    const found = member(present, key);
    return contains(found, value, mayHaveGrown) || (QUANTITY_FIELDS.has(key) && sameQuantity(found, value));
  });
  const isDefault = (key: string) => typeof present[key] !== "object" || isEmpty(present[key]);
  return (
    holdsWanted && (mayHaveGrown || Object.keys(present).every((key) => Object.hasOwn(wanted, key) || isDefault(key)))
  );
}

const QUANTITY_FIELDS = new Set(["cpu", "memory", "ephemeral-storage", "storage", "sizeLimit"]);

/** Whether the values stand side by side in the list, in any order. `--set a=1` is there only if both its words are. */
export function holdsRun(list: readonly unknown[], values: readonly unknown[]): boolean {
  const wanted = values.toSorted();
  const members = new Set(values);
  return list.some(
    (item, start) => members.has(item) && equalJson(list.slice(start, start + values.length).sort(), wanted),
  );
}
