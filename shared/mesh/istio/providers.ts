/** Istio denies what a CUSTOM policy matches when its mesh configuration lacks the policy's provider. */
import { broken, type Fault, risky } from "../../app/fault.ts";
import { ConfigMap } from "../../cluster/core-kinds.ts";
import { describeObject, type KubeObject } from "../../cluster/object.ts";
import type { Reader } from "../../cluster/reader.ts";
import { summarize } from "../../runtime/parse.ts";
import { isMeshConfigMap, readMeshConfig } from "./mesh-config.ts";

/** `users` gives, for the name of each provider, the objects that need it. */
export async function checkProviders(
  reader: Reader,
  rootNamespace: string,
  users: ReadonlyMap<string, readonly KubeObject[]>,
): Promise<Fault[]> {
  if (users.size === 0) return [];
  const meshes = (await reader.list(ConfigMap, { namespace: rootNamespace })).filter(isMeshConfigMap);
  if (meshes.length > 0) return meshes.flatMap((configMap) => providerFaults(configMap, users));
  const problem = `${rootNamespace} holds no mesh configuration, so these extension providers were not checked: ${[...users.keys()].join(", ")}.`;
  return [
    risky("MeshConfigNotFound", problem, "If Istio runs in another namespace, set MESHWRIGHT_ISTIO_ROOT_NAMESPACE."),
  ];
}

function providerFaults(configMap: KubeObject, users: ReadonlyMap<string, readonly KubeObject[]>): Fault[] {
  const title = describeObject(configMap);
  const mesh = readMeshConfig(configMap);
  if (!mesh) {
    return [broken("MeshConfigUnreadable", `The key mesh of ${title} is not a mesh configuration.`, "Correct it.")];
  }
  return [...users]
    .filter(([name]) => !mesh.providers?.has(name))
    .map(([name, objects]) => {
      const victims = summarize(objects.map(describeObject)) || "any future policy";
      return (objects.length > 0 ? broken : risky)(
        "MissingProvider",
        `${title} declares no external authorizer named ${JSON.stringify(name)}, so Istio denies the requests of ${victims}.`,
        "Add it to Istio's meshConfig.extensionProviders, with envoyExtAuthzGrpc: docs/auth-policy.md has the entry.",
      );
    });
}
