/**
 * The condition of an RBAC policy that a request is bound for one of some Services. Envoy takes it as a CEL syntax tree:
 * https://www.envoyproxy.io/docs/envoy/latest/intro/arch_overview/advanced/attributes#configuration-attributes
 *
 * @example
 * emitClusterCondition(["outbound|80||api.shop.svc."]);
 * // The tree of: xds.cluster_name.startsWith("outbound|80||api.shop.svc.")
 */
import * as z from "zod";
import type { ObjectName } from "../../cluster/object.ts";
import { equalJson, type JsonObject } from "../../patch/json.ts";
import { unique } from "../../runtime/collections.ts";
import { isService } from "../routing/dropped-routes.ts";
import type { RouteNode } from "../routing/nodes.ts";

const CLUSTER_NAME = { select_expr: { operand: { ident_expr: { name: "xds" } }, field: "cluster_name" } };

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

/** `prefixes` must not be empty. The tree is balanced, since Envoy limits the depth of its configuration. */
export function emitClusterCondition(prefixes: readonly string[]): JsonObject {
  const distinct = unique(prefixes);
  if (distinct.length <= 1) {
    const args = [{ const_expr: { string_value: distinct[0] } }];
    return { call_expr: { function: "startsWith", target: CLUSTER_NAME, args } };
  }
  const half = Math.ceil(distinct.length / 2);
  const args = [distinct.slice(0, half), distinct.slice(half)].map(emitClusterCondition);
  return { call_expr: { function: "_||_", args } };
}

const call = z.object({
  call_expr: z.object({ function: z.string(), target: z.unknown().optional(), args: z.array(z.unknown()) }),
});
const constantText = z.tuple([z.object({ const_expr: z.object({ string_value: z.string() }) })]);

/** The inverse of `emitClusterCondition`. Returns `undefined` for any other condition. */
export function readClusterCondition(condition: unknown): string[] | undefined {
  const expression = call.safeParse(condition).data?.call_expr;
  if (expression?.function === "_||_") {
    const sides = expression.args.map(readClusterCondition);
    return sides.every((side) => side !== undefined) ? sides.flat() : undefined;
  }
  if (expression?.function !== "startsWith" || !equalJson(expression.target, CLUSTER_NAME)) return undefined;
  return constantText.safeParse(expression.args).data?.map(({ const_expr }) => const_expr.string_value);
}
