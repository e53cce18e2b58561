/**
 * The API server refuses a Service or a workload whose fields have the wrong shape. Offline such an object would select
 * or serve nothing, and so could turn a denial into a pass. These schemas check the fields that verdicts rest on.
 */
import * as z from "zod";
import * as core from "../../cluster/core-kinds.ts";
import { isKind, type Kind } from "../../cluster/kind.ts";
import type { KubeObject } from "../../cluster/object.ts";
import { dnsSubdomain } from "../../runtime/dns-names.ts";
import { parse } from "../../runtime/parse.ts";

const textMap = z.record(z.string(), z.string()).optional();
const port = z.int().min(1).max(65_535);

const servicePort = z.object({
  port,
  name: z.string().optional(),
  protocol: z.enum(["TCP", "UDP", "SCTP"]).optional(),
  targetPort: z.union([z.int(), z.string()]).optional(),
});
const service = z.object({
  type: z.enum(["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"]).optional(),
  selector: textMap,
  ports: z.array(servicePort).optional(),
});

const accountName = z
  .string()
  .refine((name) => name === "" || dnsSubdomain.safeParse(name).success, "not a valid name for a ServiceAccount")
  .optional();
const containerPort = z.object({ containerPort: port, name: z.string().optional(), hostPort: z.int().optional() });
const containers = z.array(z.object({ ports: z.array(containerPort).optional() })).optional();
const pod = z.object({
  metadata: z.object({ labels: textMap, annotations: textMap }).optional(),
  spec: z
    .object({
      serviceAccountName: accountName,
      serviceAccount: accountName,
      hostNetwork: z.boolean().optional(),
      containers,
      initContainers: containers,
    })
    .optional(),
});
const controller = z.object({ spec: z.object({ template: pod }) });

const SHAPES: readonly [kinds: Kind[], schema: z.ZodType][] = [
  [[core.Service], z.object({ spec: service.optional() })],
  [[core.Pod], pod],
  [[core.Deployment, core.StatefulSet, core.DaemonSet, core.ReplicaSet, core.Job], controller],
  [[core.CronJob], z.object({ spec: z.object({ jobTemplate: controller }) })],
];

export function findShapeProblem(object: KubeObject): string | undefined {
  const [, schema] = SHAPES.find(([kinds]) => kinds.some((kind) => isKind(object, kind))) ?? [];
  const checked = schema && parse(schema, object);
  return checked?.ok === false ? checked.problem : undefined;
}
