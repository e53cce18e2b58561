/** Says which requests the writes of a dry run would open or close. */
import type { AccessChange } from "../../shared/analysis/diff/change.ts";
import { compareModels } from "../../shared/analysis/diff/compare.ts";
import { listModelKinds } from "../../shared/analysis/kinds.ts";
import { listAll } from "../../shared/analysis/load.ts";
import { buildModel } from "../../shared/analysis/model.ts";
import type { Cluster } from "../../shared/cluster/cluster.ts";
import { hasStatus } from "../../shared/cluster/errors.ts";
import { type KubeObject, objectKey } from "../../shared/cluster/object.ts";
import type { AppliedChange } from "../../shared/reconcile/writer.ts";
import { messageOf } from "../../shared/runtime/logger.ts";
import { formatBlocks } from "../print/report.ts";
import { painter } from "../print/style.ts";
import { plural } from "../terminal.ts";
import { type Deployed, readVariables } from "./installation.ts";

/** `cluster` is the copy to which `writes` have been made. The result is empty if no access changes. */
export async function describeAccessChanges(
  cluster: Cluster,
  deployed: readonly Deployed[],
  writes: readonly AppliedChange[],
  paint = painter(),
): Promise<string> {
  const functions = deployed.map(({ meshFunction }) => meshFunction);
  let after: KubeObject[];
  try {
    after = await listAll(cluster, listModelKinds(functions));
  } catch (error) {
    if (hasStatus(error, 403)) return `The changes of access are not shown: ${messageOf(error)}`;
    throw error;
  }

  // Undoing the writes, and not reading the cluster again, keeps other people's edits out of the comparison.
  const before = new Map(after.map((object) => [objectKey(object), object]));
  for (const write of writes.toReversed()) {
    if (write.before) before.set(objectKey(write.object), write.before);
    else before.delete(objectKey(write.object));
  }

  const env = Object.assign({}, ...deployed.map(({ service }) => service && readVariables(service)), process.env);
  const toModel = (objects: readonly KubeObject[]) => buildModel(objects, { offline: false, functions, env });
  const { access } = compareModels(toModel([...before.values()]), toModel(after));
  const shown = access.filter((change) => !isOfOddHost(change));
  const left = access.length - shown.length;
  const remark = `Not shown: ${plural(left, "change")} only for a Host in capitals or with another port than the listener's.`;
  return [...formatBlocks({ objects: [], access: shown }, paint), ...(left > 0 ? [remark] : [])].join("\n\n");
}

/**
 * An example is the plainest request of its kind. When a guard replaces host-based protection, every hostname's other
 * spellings start to be treated as the hostname is, and a line for each would bury the routes that open or close.
 */
function isOfOddHost({ example }: AccessChange): boolean {
  if (!example || !("url" in example.request)) return false;
  const { url, headers } = example.request;
  return /^\w+:\/\/[^/]*[A-Z]/.test(url) || headers?.host !== undefined;
}
