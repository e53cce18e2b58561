/** Each function's example in docs/examples, as a cluster needs it. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { HTTPRoute } from "../../shared/mesh/routing/kinds.ts";
import { unique } from "../../shared/runtime/collections.ts";
import { ROOT } from "../support/cli.ts";
import { cluster, kubectlOn } from "./context.ts";

const ISTIO = "istio.io/gateway-controller";

export const GATEWAY_CLASS = {
  apiVersion: "gateway.networking.k8s.io/v1",
  kind: "GatewayClass",
  metadata: { name: "meshwright-test" },
  spec: { controllerName: ISTIO },
};

/** The chart creates the v1 CRDs, whose two functions share an example. */
const FOLDERS = { "auth-policy": "kuadrant", "rate-limit-policy": "kuadrant" };
export const locateExample = (functionName: string) =>
  join(ROOT, "docs/examples", FOLDERS[functionName] ?? functionName);

export function readExample(functionName: string) {
  const folder = locateExample(functionName);
  const files = readdirSync(folder).filter((file) => file.endsWith(".yaml"));
  const objects = files
    .flatMap((file) => Bun.YAML.parse(readFileSync(join(folder, file), "utf8")))
    .filter((object) => object?.kind);
  for (const { kind, spec } of objects) {
    // The examples' images do not exist, so nothing may try to run them.
    if (kind === "Pod") spec.schedulerName = "none";
    if (kind === "Deployment") spec.replicas = 0;
    if (kind === "Gateway") spec.gatewayClassName = GATEWAY_CLASS.metadata.name;
  }
  return objects;
}

export const listNamespaces = (objects): string[] =>
  unique(objects.flatMap(({ metadata }) => metadata.namespace ?? []));

export function createNamespaces(names: string[]) {
  return kubectlOn(
    names.map((name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } })),
    "create",
    "--save-config",
  );
}

/** Applies the objects with the accounts that they take for granted, and accepts their routes as Istio would. */
export async function applyExample(objects): Promise<void> {
  const accounts = objects
    .filter(({ spec }) => spec?.serviceAccountName)
    .map(({ metadata, spec }) => ({
      apiVersion: "v1",
      kind: "ServiceAccount",
      metadata: { namespace: metadata.namespace, name: spec.serviceAccountName },
    }));
  await kubectlOn([...accounts, GATEWAY_CLASS], "apply", "--server-side");
  await kubectlOn(objects, "apply");

  for (const { metadata, spec } of objects.filter(({ kind }) => kind === "HTTPRoute")) {
    const accepted = { type: "Accepted", status: "True", reason: "Accepted", message: "", observedGeneration: 1 };
    const conditions = [{ ...accepted, lastTransitionTime: "2026-01-01T00:00:00Z" }];
    const parents = spec.parentRefs.map((parentRef) => ({ parentRef, controllerName: ISTIO, conditions }));
    await cluster.patch(HTTPRoute, metadata, { status: { parents } }, { subresource: "status" });
  }
}
