/** Small manifests for the commands' tests. */
export const group = ({ namespace = "shop", methods = "GET, POST" } = {}) => `apiVersion: specs.smi-spec.io/v1alpha4
kind: HTTPRouteGroup
metadata:
  name: routes
  namespace: ${namespace}
spec:
  matches:
    - name: orders
      pathRegex: /orders$
      methods: [${methods}]
`;

export const target = ({ namespace = "shop", name = "api" } = {}) => `apiVersion: access.smi-spec.io/v1alpha3
kind: TrafficTarget
metadata:
  name: ${name}
  namespace: ${namespace}
spec:
  destination: { kind: ServiceAccount, name: api, namespace: ${namespace} }
  sources:
    - { kind: ServiceAccount, name: web, namespace: ${namespace} }
  rules:
    - { kind: HTTPRouteGroup, name: routes }
`;

export const pod = ({ namespace = "shop" } = {}) => `apiVersion: v1
kind: Pod
metadata:
  name: api-1
  namespace: ${namespace}
spec:
  serviceAccountName: api
  containers: [{ name: api, image: example.com/api }]
`;

export const namespace = (name = "shop") => `apiVersion: v1\nkind: Namespace\nmetadata:\n  name: ${name}\n`;

export const stream = (...documents) => documents.join("---\n");

/** The `spec` of the policy that `group` and `target` yield. */
export const policySpec = ({ namespace = "shop", methods = ["GET", "POST"] } = {}) => ({
  selector: { matchLabels: { "access.smi-spec.io/service-account": "api" } },
  action: "ALLOW",
  rules: [
    {
      from: [{ source: { principals: [`cluster.local/ns/${namespace}/sa/web`] } }],
      to: [{ operation: { methods, paths: ["/orders"] } }],
    },
  ],
});

/** The `spec` of the policy that keeps the target's account closed. */
export const closingSpec = { selector: policySpec().selector, action: "ALLOW" };

export const configMap = (name = "settings") =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: ${name}, namespace: shop }\n`;

/** A user's module. Its reconciler annotates each ConfigMap; with `HOLD` set, a pass waits for SIGUSR2 first. */
export const stampModule = `import { once } from "node:events";

const ConfigMap = { group: "", versions: ["v1"], kind: "ConfigMap", plural: "configmaps", namespaced: true };

export default (runtime, env) => ({
  name: "stamp",
  reconcilers: [{
    name: "stamp",
    scope: "cluster",
    watches: [{ kind: ConfigMap, seeds: true }],
    edits: [{ kind: ConfigMap }],
    async observe(reader) {
      if (env.HOLD) {
        const released = once(process, "SIGUSR2");
        runtime.log.info("holding");
        await released;
      }
      return reader.list(ConfigMap);
    },
    plan: (maps) => ({
      writes: maps.map((object) => ({ type: "edit", object, patch: { metadata: { annotations: { stamped: "yes" } } } })),
    }),
  }],
});
`;
