import type { Operations } from "../../../shared/app/operations.ts";
import { newPods } from "./new-pods.ts";
import { oldRolesRemover } from "./old-roles.ts";

interface Setup {
  writesRoles: boolean;
  istioRootNamespace: string;
}

export function trafficOperations({ writesRoles, istioRootNamespace }: Setup): Operations {
  return {
    predecessor: { name: "smi-adapter-istio", image: "smi-adapter-istio", deployment: "smi-adapter-istio" },
    // With the ServiceRole output, a sweep takes the adapter's objects over as they are.
    adoption: writesRoles ? undefined : { after: [oldRolesRemover()] },
    uninstallWarnings: (reader, removal) => newPods(reader, removal, istioRootNamespace),
  };
}
