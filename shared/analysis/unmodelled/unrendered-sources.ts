/** Argo CD's and Flux's objects install charts and folders from elsewhere, and any of those may hold policies. */
import { type KubeObject, parseGroup } from "../../cluster/object.ts";
import { withoutRoutineFields } from "../../offline/repository/unread-changes.ts";
import { equalJson, isJsonObject } from "../../patch/json.ts";

const INSTALLING_KINDS = new Map([
  ["argoproj.io", ["Application", "ApplicationSet"]],
  ["helm.toolkit.fluxcd.io", ["HelmRelease"]],
  ["kustomize.toolkit.fluxcd.io", ["Kustomization"]],
  ["source.toolkit.fluxcd.io", ["GitRepository", "OCIRepository", "HelmChart"]],
  ["helm.cattle.io", ["HelmChart", "HelmChartConfig"]],
]);

/** These say when and how something is installed, and not what. */
const SCHEDULING_FIELDS = new Set(
  "interval retryInterval timeout dependsOn healthChecks wait install upgrade rollback syncPolicy ignoreDifferences revisionHistoryLimit info".split(
    " ",
  ),
);

export function explainUnrenderedSource(earlier?: KubeObject, later?: KubeObject): string | false {
  const { apiVersion = "", kind = "" } = later ?? earlier ?? {};
  if (!INSTALLING_KINDS.get(parseGroup(apiVersion))?.includes(kind)) return false;
  const [was, is] = [earlier, later].map((object) => {
    const fields =
      isJsonObject(object?.spec) && Object.entries(object.spec).filter(([key]) => !SCHEDULING_FIELDS.has(key));
    return fields && withoutRoutineFields(Object.fromEntries(fields));
  });
  return !equalJson(was, is) && "what it installs may have changed, and is not rendered here";
}
