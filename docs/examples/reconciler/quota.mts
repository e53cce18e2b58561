import { createApp, defineKind, defineReconciler, ensure, invalid, Namespace, typeMeta } from "meshwright";

const Quota = defineKind({ group: "", versions: ["v1"], kind: "ResourceQuota", plural: "resourcequotas" });
const SIZE = "example.com/size";
const PODS = new Map([
  ["small", "10"],
  ["large", "200"],
]);

const quotas = defineReconciler({
  name: "quota",
  scope: "namespace",
  watches: [{ kind: Namespace, seeds: { labelSelector: SIZE } }],
  owns: [{ kind: Quota, sourceOf: ({ metadata }) => metadata.labels?.[SIZE] }],
  observe: (reader, { scope }) => reader.list(Namespace, { name: scope.namespace }),
  plan([namespace], { scope, existing }) {
    const size = namespace?.metadata.labels?.[SIZE];
    if (!namespace || size === undefined) return { writes: [] };
    if (!PODS.has(size)) {
      return { writes: [], keep: existing, findings: [invalid(namespace, "UnknownSize", "choose small or large")] };
    }
    const metadata = { namespace: scope.namespace, name: "size", labels: { [SIZE]: size } };
    return { writes: [ensure({ ...typeMeta(Quota), metadata, spec: { hard: { pods: PODS.get(size) } } })] };
  },
});

export const quota = () => ({ name: "quota", reconcilers: [quotas] });
export default createApp([quota]);
