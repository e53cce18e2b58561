/** Refuses a function whose manifests could not be applied, or would give away too much. */
import type { MeshFunction } from "../app/function.ts";
import { Secret } from "../cluster/core-kinds.ts";
import { SettingsError } from "../runtime/settings.ts";
import { MAX_FUNCTION_NAME } from "./names.ts";
import { functionRights } from "./rights.ts";

export function requireDeployable(meshFunction: MeshFunction): void {
  const problem = findProblem(meshFunction);
  if (problem) throw new SettingsError(`the function "${meshFunction.name}" cannot be deployed: ${problem}`);
}

function findProblem(meshFunction: MeshFunction): string | undefined {
  const { name, reconcilers = [] } = meshFunction;
  if (!/^[a-z]/.test(name) || name.length > MAX_FUNCTION_NAME) {
    return `a Service's name must start with a letter, and have ${MAX_FUNCTION_NAME} characters at most`;
  }
  const rights = functionRights(meshFunction, "any");
  if (rights.some(({ group, resource }) => group === "*" || resource.startsWith("*"))) {
    return "it reads every kind, and no role may hold a wildcard; name the kinds";
  }
  const isSecret = ({ group, resource }: { group: string; resource: string }) => !group && resource === Secret.plural;
  const watched = reconcilers.flatMap(({ owns = [] }) => owns).filter(({ unwatched }) => !unwatched);
  if (
    rights.some((held) => isSecret(held) && !held.namespace) ||
    watched.some(({ kind }) => isSecret({ group: kind.group, resource: kind.plural }))
  ) {
    return "it would need a right on all Secrets; own them `within` one namespace, and `unwatched`";
  }
  return undefined;
}
