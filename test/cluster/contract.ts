/** What every `Cluster` does. It runs in memory and on a real API server, so that the two cannot drift apart. */
import { beforeEach, describe } from "bun:test";
import { Namespace } from "../../shared/cluster/core-kinds.ts";
import { lifecycleContract } from "./contract-lifecycle.ts";
import { readContract } from "./contract-reads.ts";
import { writeContract } from "./contract-writes.ts";
import { Filter, objectOf } from "./fixtures.ts";

/** The cluster must serve `Filter`, and not `Widget`. Each test gets a namespace of its own. */
export function clusterContract(cluster) {
  let namespaces = 0;
  const scope = {
    cluster,
    namespace: "",
    at: (name) => ({ namespace: scope.namespace, name }),
    create: (name, metadata = {}, rest = { spec: { size: 1 } }) =>
      cluster.create(Filter, objectOf(Filter, { ...scope.at(name), ...metadata }, rest)),
    async newNamespace() {
      const name = `contract-${String(++namespaces).padStart(3, "0")}`;
      await cluster.create(Namespace, objectOf(Namespace, { name }));
      return name;
    },
  };

  describe("the cluster contract", () => {
    beforeEach(async () => {
      scope.namespace = await scope.newNamespace();
    });
    writeContract(scope);
    lifecycleContract(scope);
    readContract(scope);
  });
}
