/** What kuadrant-controller wrote for a Route. It set no mark and no owner, so its objects are known by their content. */
import * as z from "zod";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { readRouteName } from "../labels.ts";

/** kuadrant-controller put this finalizer on each RateLimitPolicy. On Routes it used the same one as we do. */
export const LEGACY_FINALIZER = "kuadrant.io/ratelimitpatches";

const only = <Item extends z.ZodType>(item: Item) => z.tuple([item]);

const policySpec = z.strictObject({
  action: z.literal("CUSTOM"),
  provider: z.strictObject({ name: z.string().default("") }),
  rules: only(z.strictObject({ to: only(z.strictObject({ operation: z.strictObject({ hosts: only(z.string()) }) })) })),
});

const descriptorsSpec = z.strictObject({
  configPatches: only(
    z.strictObject({
      applyTo: z.literal("VIRTUAL_HOST"),
      match: z.strictObject({
        context: z.literal("SIDECAR_INBOUND"),
        routeConfiguration: z.strictObject({ vhost: z.strictObject({ name: z.literal("inbound|http|80") }) }),
      }),
      patch: z.strictObject({
        operation: z.literal("MERGE"),
        value: z.strictObject({ rate_limits: z.array(z.unknown()), typed_per_filter_config: z.unknown().optional() }),
      }),
    }),
  ),
});

function isUnclaimed(object: KubeObject): boolean {
  return readRouteName(object) === undefined && !object.metadata.ownerReferences?.length;
}

/** The provider and the host of an AuthorizationPolicy that has exactly the controller's form. */
export function readLegacyPolicy(policy: KubeObject): { provider: string; host: string } | undefined {
  const spec = isUnclaimed(policy) ? policySpec.safeParse(policy.spec).data : undefined;
  return spec && { provider: spec.provider.name, host: spec.rules[0].to[0].operation.hosts[0] };
}

export function isLegacyFilter(filter: KubeObject): boolean {
  return isUnclaimed(filter) && descriptorsSpec.safeParse(filter.spec).success;
}
