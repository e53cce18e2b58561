/**
 * The condition of an RBAC policy that a request is bound for one of some Services. Envoy takes it as a CEL syntax tree:
 * https://www.envoyproxy.io/docs/envoy/latest/intro/arch_overview/advanced/attributes#configuration-attributes
 *
 * @example
 * emitClusterCondition(["outbound|80||api.shop.svc."]);
 * // The tree of: xds.cluster_name.startsWith("outbound|80||api.shop.svc.")
 */

import type { ObjectName } from "../../cluster/object.ts";
import { equalJson, type JsonObject } from "../../patch/json.ts";
import { unique } from "../../runtime/collections.ts";
import { disjunction, type Expression, literal, method, name, readText, select } from "../cel/expression.ts";
import { emitTree, readTree } from "../cel/tree.ts";
import { isService } from "../routing/dropped-routes.ts";
import type { RouteNode } from "../routing/nodes.ts";

const CLUSTER_NAME = select(name("xds"), "cluster_name");

/**
 * For each backend that gets requests from a rule, the start of Istio's name for its cluster: all but the domain of the
 * Kubernetes cluster. It is `undefined` for a backend that is no Service, and for a Service that `isAlias`, since Istio
 * names the cluster of an ExternalName after its target.
 */
export function listRuleClusters(
  route: RouteNode,
  rule: number,
  isAlias: (service: ObjectName) => boolean = () => false,
): (string | undefined)[] {
  const backends = route.spec.rules[rule]?.backendRefs.filter(({ weight }) => weight > 0) ?? [];
  return backends.map((backend) => {
    const { namespace = route.namespace, name, port } = backend;
    const isKnown = isService(backend) && port !== undefined && !isAlias({ namespace, name });
    return isKnown ? `outbound|${port}||${name}.${namespace}.svc.` : undefined;
  });
}

/** `prefixes` must not be empty. */
export function emitClusterCondition(prefixes: readonly string[]): JsonObject {
  return emitTree(disjunction(unique(prefixes).map((prefix) => method(CLUSTER_NAME, "startsWith", literal(prefix)))));
}

/** The inverse of `emitClusterCondition`. Returns `undefined` for any other condition. */
export function readClusterCondition(condition: unknown): string[] | undefined {
  const prefixes = listPrefixes(readTree(condition));
  return prefixes.every((prefix) => prefix !== undefined) ? prefixes : undefined;
}

function listPrefixes(test: Expression | undefined): (string | undefined)[] {
  if (test?.type !== "call") return [undefined];
  if (test.function === "_||_") return test.args.flatMap(listPrefixes);
  return [test.function === "startsWith" && equalJson(test.target, CLUSTER_NAME) ? readText(test.args[0]) : undefined];
}
