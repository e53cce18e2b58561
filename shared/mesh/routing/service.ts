/** The pods and pod ports behind a Service. */
import * as z from "zod";
import type { KubeObject } from "../../cluster/object.ts";
import { labelSelector } from "../../cluster/selector.ts";
import { type Parsed, parse } from "../../runtime/parse.ts";
import type { RouteSpec } from "./openshift-route.ts";

/** The label by which an EndpointSlice names its Service. */
export const SERVICE_NAME_LABEL = "kubernetes.io/service-name";

const servicePort = z.object({
  name: z.string().default(""),
  protocol: z.string().default("TCP"),
  appProtocol: z.string().nullish(),
  port: z.int(),
  targetPort: z.union([z.int(), z.string()]).optional(),
});

const serviceSpec = z.object({ selector: labelSelector.shape.matchLabels, ports: z.array(servicePort).default([]) });
const serviceSchema = z.object({ spec: serviceSpec.prefault({}) }).transform(({ spec }) => spec);
const slicePort = z.object({ name: z.string().default(""), port: z.int() });
const slicesSchema = z.array(z.object({ ports: z.array(slicePort).nullish() }));

export type ServiceSpec = z.output<typeof serviceSpec>;
type ServicePort = z.output<typeof servicePort>;

export function readService(service: KubeObject): Parsed<ServiceSpec> {
  return parse(serviceSchema, service);
}

/** Whether only the Service's EndpointSlices can say which pod ports the Route reaches. */
export function needsEndpoints(route: RouteSpec, service: ServiceSpec): boolean {
  return portsInUse(route, service).some((port) => typeof readTargetPort(port) === "string");
}

/** The pod ports that the Route reaches, in order. Empty when any of them is unknown, which stands for every port. */
export function podPorts(route: RouteSpec, service: ServiceSpec, slices: readonly KubeObject[]): number[] {
  const found = portsInUse(route, service).map((port) => listPortNumbers(port, slices));
  if (/^\d+$/.test(String(route.targetPort))) found.push([Number(route.targetPort)]);
  const known = found.every((numbers) => numbers.length > 0 && numbers.every((port) => port >= 1 && port <= 65535));
  return known ? [...new Set(found.flat())].sort((a, b) => a - b) : [];
}

/** The router compares `targetPort` as text with both a port's name and its number, and a name may be all digits. */
function portsInUse({ targetPort }: RouteSpec, { ports }: ServiceSpec): ServicePort[] {
  return ports.filter(({ name, protocol }) =>
    targetPort === undefined ? protocol === "TCP" : name === String(targetPort),
  );
}

function readTargetPort({ port, targetPort }: ServicePort): string | number {
  return targetPort || port;
}

function listPortNumbers(port: ServicePort, slices: readonly KubeObject[]): number[] {
  const target = readTargetPort(port);
  if (typeof target === "number") return [target];
  const readable = slicesSchema.safeParse(slices).data ?? [];
  return readable
    .flatMap(({ ports }) => ports ?? [])
    .flatMap((served) => (served.name === port.name ? served.port : []));
}
