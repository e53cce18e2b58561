/**
 * The fields of built-in kinds that the API server refuses to change. An override that changed one would fail every
 * update of the objects that are older than its policy.
 *
 * https://github.com/kubernetes/kubernetes/blob/v1.34.0/pkg/apis/core/validation/validation.go (ValidatePodUpdate and others)
 */
import { parseGroup } from "../../../shared/cluster/object.ts";
import { equalJson, isJsonObject } from "../../../shared/patch/json.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import type { Subject } from "../policy/selector.ts";
import { listAt, type Path, valueAt } from "../values/path.ts";

const inSpec = (...fields: string[]) => fields.map((field) => ["spec", field]);
const atTop = (...fields: string[]) => fields.map((field) => [field]);

/** By group and kind. */
const IMMUTABLE = new Map<string, Path[]>([
  ["/Secret", atTop("type")],
  ["/Service", inSpec("clusterIP", "clusterIPs", "loadBalancerClass")],
  [
    "/PersistentVolumeClaim",
    inSpec("accessModes", "dataSource", "dataSourceRef", "selector", "storageClassName", "volumeMode", "volumeName"),
  ],
  ["apps/DaemonSet", inSpec("selector")],
  ["apps/Deployment", inSpec("selector")],
  ["apps/ReplicaSet", inSpec("selector")],
  ["apps/StatefulSet", inSpec("podManagementPolicy", "selector", "serviceName", "volumeClaimTemplates")],
  [
    "batch/Job",
    inSpec(
      "backoffLimitPerIndex",
      "completionMode",
      "completions",
      "managedBy",
      "podFailurePolicy",
      "selector",
      "successPolicy",
      "template",
    ),
  ],
  ["rbac.authorization.k8s.io/ClusterRoleBinding", atTop("roleRef")],
  ["rbac.authorization.k8s.io/RoleBinding", atTop("roleRef")],
  ["scheduling.k8s.io/PriorityClass", atTop("preemptionPolicy", "value")],
  ["storage.k8s.io/StorageClass", atTop("parameters", "provisioner", "reclaimPolicy", "volumeBindingMode")],
]);

/** The immutable paths at which the object differs from the stored one. */
export function findImmutableChanges(object: Subject, stored: Subject): Path[] {
  return listImmutable(object, stored).filter((path) => !equalJson(valueAt(object, path), valueAt(stored, path)));
}

function listImmutable(object: Subject, stored: Subject): Path[] {
  const type = `${parseGroup(object.apiVersion)}/${object.kind}`;
  if (type === "/Pod") return listImmutableInPod(object, stored);
  const isSealed = (type === "/ConfigMap" || type === "/Secret") && stored.immutable === true;
  const content = isSealed ? atTop("binaryData", "data", "immutable", "stringData") : [];
  return [["metadata", "name"], ...content, ...(IMMUTABLE.get(type) ?? [])];
}

/** All of the `spec` but the images, which an override has to see so that `kubectl set image` does not get past it. */
function listImmutableInPod(pod: Subject, stored: Subject): Path[] {
  const fieldsAt = (path: Path) => {
    const maps = [pod, stored].map((version) => valueAt(version, path)).filter(isJsonObject);
    return unique(maps.flatMap((map) => Object.keys(map))).map((key) => [...path, key]);
  };
  const containerNames = (version: Subject, list: Path) =>
    listAt(version, list).map((entry) => valueAt(entry, ["name"]));
  return fieldsAt(["spec"]).flatMap((path) => {
    const holdsContainers = path[1] === "containers" || path[1] === "initContainers";
    if (!holdsContainers || !equalJson(containerNames(pod, path), containerNames(stored, path))) return [path];
    return listAt(pod, path)
      .flatMap((_, index) => fieldsAt([...path, String(index)]))
      .filter((field) => field.at(-1) !== "image");
  });
}
