/** Reads a Kubernetes NetworkPolicy: https://kubernetes.io/docs/concepts/services-networking/network-policies/ */
import * as z from "zod";
import type { KubeObject } from "../../cluster/object.ts";
import { type LabelSelector, labelSelector } from "../../cluster/selector.ts";
import { isJsonObject } from "../../patch/json.ts";
import { parse } from "../../runtime/parse.ts";
import { encodeBlock, findUncovered, isAddressBlock } from "../predicate/addresses.ts";
import { exact, numberRange } from "../predicate/patterns.ts";
import { any, match, type Predicate } from "../predicate/predicate.ts";

export const PROTOCOLS = ["TCP", "UDP", "SCTP"] as const;
export type Protocol = (typeof PROTOCOLS)[number];
export type Direction = "ingress" | "egress";

const list = <Item extends z.ZodType>(item: Item) => z.array(item).default([]);
const block = z.string().refine(isAddressBlock, "expected an address block");

// The schemas are strict, because a rule that loses a misspelt field admits more.
const ipBlock = z.strictObject({ cidr: block, except: list(block) });
const peer = z
  .strictObject({
    podSelector: labelSelector.optional(),
    namespaceSelector: labelSelector.optional(),
    ipBlock: ipBlock.optional(),
  })
  .refine(
    (given) => Boolean(given.ipBlock) !== Boolean(given.podSelector ?? given.namespaceSelector),
    "needs either selectors or an ipBlock",
  );
const portNumber = z.int().min(1).max(65535);
const port = z.strictObject({
  protocol: z.enum(PROTOCOLS).default("TCP"),
  port: z.union([portNumber, z.string()]).optional(),
  endPort: portNumber.optional(),
});
const policySpec = z.strictObject({
  podSelector: labelSelector.default({}),
  policyTypes: list(z.enum(["Ingress", "Egress"])),
  ingress: list(z.strictObject({ from: list(peer), ports: list(port) })),
  egress: list(z.strictObject({ to: list(peer), ports: list(port) })),
});

export type IpBlock = z.output<typeof ipBlock>;
export type Peer = z.output<typeof peer>;

export interface NetworkRule {
  /** No peers stands for every peer, and no ports for every port. */
  peers: readonly Peer[];
  ports: readonly z.output<typeof port>[];
}

/** A policy that isolates some pods in one direction. An object that does so in both gives two. */
export interface Isolation {
  object: KubeObject;
  direction: Direction;
  /** This is absent for a policy on the whole cluster. */
  namespace?: string;
  namespaceSelector?: LabelSelector;
  podSelector: LabelSelector;
  rules: readonly NetworkRule[];
  /** Why its rules are not known, as a clause. The selectors then cover at least the pods that it applies to. */
  unknownBecause?: string;
}

/** The API server drops a key whose value is null, and reads a null in a list as an empty object. */
export function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => withoutNulls(item ?? {}));
  if (!isJsonObject(value)) return value;
  const given = Object.entries(value).filter(([, each]) => each !== null);
  return Object.fromEntries(given.map(([key, each]) => [key, withoutNulls(each)]));
}

export function readNetworkPolicy(object: KubeObject): Isolation[] {
  const { namespace = "default" } = object.metadata;
  const spec = parse(policySpec, withoutNulls(object.spec ?? {}));
  if (!spec.ok) {
    const unread = {
      object,
      namespace,
      podSelector: {},
      rules: [],
      unknownBecause: `it cannot be read (${spec.problem})`,
    };
    return [
      { ...unread, direction: "ingress" },
      { ...unread, direction: "egress" },
    ];
  }
  const { podSelector, policyTypes, ingress, egress } = spec.value;
  const types = policyTypes.length > 0 ? policyTypes : ["Ingress", ...(egress.length > 0 ? ["Egress"] : [])];
  const base = { object, namespace, podSelector };
  const isolations: Isolation[] = [
    { ...base, direction: "ingress", rules: ingress.map(({ from, ports }) => ({ peers: from, ports })) },
    { ...base, direction: "egress", rules: egress.map(({ to, ports }) => ({ peers: to, ports })) },
  ];
  return isolations.filter(({ direction }) => types.some((type) => type.toLowerCase() === direction));
}

export interface ContainerPort {
  name?: string | null;
  containerPort: number;
  protocol?: string | null;
}

/** The ports that a rule opens. A name stands for the port of that name on the pod that gets the connection. */
export function opensPort({ ports }: NetworkRule, protocol: Protocol, declared: readonly ContainerPort[]): Predicate {
  const onPort = (number: number) => match("port", exact(String(number)));
  const opened = ports
    .filter((each) => each.protocol === protocol)
    .map(({ port, endPort }): Predicate => {
      if (port === undefined) return true;
      if (typeof port === "number")
        return endPort === undefined ? onPort(port) : match("port", numberRange(port, endPort));
      const named = declared.filter((each) => each.name === port && (each.protocol ?? "TCP") === protocol);
      return any(named.map(({ containerPort }) => onPort(containerPort)));
    });
  return ports.length === 0 || any(opened);
}

/** Clusters take their pods' addresses from the private ranges, the shared one and the reserved one. */
const POD_RANGES = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "240.0.0.0/4", "fc00::/7"].map(
  encodeBlock,
);

/** Pods have public addresses only in IPv6. */
export function canBePodAddress({ cidr }: IpBlock): boolean {
  return cidr.includes(":") || POD_RANGES.some((range) => encodeBlock(cidr).startsWith(range));
}

/** A block of one address is taken to name a node or a server, since a pod's address does not last. */
export function mayHoldPods({ cidr, except }: IpBlock): boolean {
  if (/^[^/]*$|\..*\/32$|\/128$/.test(cidr)) return false;
  const start = encodeBlock(cidr);
  return POD_RANGES.some((range) => {
    const shared = range.startsWith(start) ? range : start.startsWith(range) ? start : undefined;
    return shared !== undefined && findUncovered(shared, except.map(encodeBlock)) !== undefined;
  });
}
