import jsonPatch from "fast-json-patch";
import { type KubeObject, parseGroup, parseVersion } from "../../shared/cluster/object.ts";
import { printYaml } from "../../shared/offline/yaml/print.ts";
import { equalJson } from "../../shared/patch/json.ts";

/**
 * The entry of a kustomization's `patches` that makes `after` of `before`, or deletes it. Rules and variables are
 * appended and never addressed by position, so that components can be combined. A patch whose target is not installed
 * does nothing.
 */
export function patchBetween(before: KubeObject, after: KubeObject | undefined) {
  const { apiVersion, kind, metadata } = before;
  const target = {
    group: parseGroup(apiVersion) || undefined,
    version: parseVersion(apiVersion),
    kind,
    name: metadata.name,
  };
  if (!after)
    return { target, patch: printYaml({ $patch: "delete", apiVersion, kind, metadata: { name: metadata.name } }) };

  const operations = after.rules ? ruleChanges(before.rules, after.rules) : changes(before, after);
  return operations.length > 0 ? { target, patch: printYaml(operations) } : undefined;
}

function changes(before: KubeObject, after: KubeObject) {
  const [from, to] = JSON.parse(JSON.stringify([before, after]));
  return jsonPatch
    .compare(from, to)
    .map((operation) =>
      operation.op === "add"
        ? { ...operation, path: operation.path.replace(/\/(env|args)\/\d+$/, "/$1/-") }
        : operation,
    );
}

function ruleChanges(before, after) {
  const missingFrom = (rules) => (rule) => !rules.some((other) => equalJson(other, rule));
  // Other components only append, so the default rules keep their places. Removing from the end keeps them too.
  const removals = before.flatMap((rule, index) =>
    missingFrom(after)(rule) ? { op: "remove", path: `/rules/${index}` } : [],
  );
  const additions = after.filter(missingFrom(before)).map((value) => ({ op: "add", path: "/rules/-", value }));
  return [...removals.reverse(), ...additions];
}
