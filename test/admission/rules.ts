/** A function whose rules are objects in the cluster, as a policy engine's are. */
import { webhookBuilder } from "../../shared/admission/builder.ts";
import { Denial } from "../../shared/admission/denial.ts";
import { ConfigMap, Secret } from "../../shared/cluster/core-kinds.ts";
import { createListCache } from "../../shared/cluster/list-cache.ts";
import { configMap } from "./support.ts";

/** Labels every Secret with its data. */
export const rule = (labels) => configMap({ name: "rule", labels: { rule: "true" } }, labels);

export const secret = (metadata = {}, data = {}) => ({ ...configMap(metadata, data), kind: "Secret" });

export function secretRules(runtime) {
  const cache = createListCache(runtime, ConfigMap);
  const webhook = webhookBuilder()
    .policies(ConfigMap)
    .mutate(Secret, async ({ metadata }, { signal }) => {
      const rules = (await cache.read(signal)).filter((object) => object.metadata.labels?.rule);
      for (const { data } of rules) metadata.labels = { ...metadata.labels, ...data };
    })
    .validate({ kinds: [Secret], operations: ["CREATE", "UPDATE", "DELETE"] }, ({ metadata }, { operation }) => {
      if (metadata.labels?.forbid === operation) throw Denial.forbidden(`no ${operation} here`);
    })
    .build();
  return { name: "rules", webhook, close: async () => cache.close() };
}
