/** The kinds that the model of access reads. */
import type { MeshFunction } from "../app/function.ts";
import {
  CronJob,
  DaemonSet,
  Deployment,
  Job,
  Namespace,
  Pod,
  ReplicaSet,
  Service,
  StatefulSet,
} from "../cluster/core-kinds.ts";
import { defineKind, type Kind, resourceName } from "../cluster/kind.ts";
import { AuthorizationPolicy } from "../desired/authorization-policy.ts";
import { EnvoyFilter } from "../desired/envoy-filter.ts";
import { AuthConfig } from "../mesh/authorino/auth-config.ts";
import { Limitador } from "../mesh/limitador/kinds.ts";
import { Gateway, GatewayClass, HTTPRoute } from "../mesh/routing/kinds.ts";
import { Route } from "../mesh/routing/openshift-route.ts";
import { listInputKinds } from "./sources.ts";

const authentication = (kind: string) =>
  defineKind({ group: "security.istio.io", versions: ["v1", "v1beta1"], kind, plural: `${kind.toLowerCase()}s` });

export const PeerAuthentication = authentication("PeerAuthentication");
export const RequestAuthentication = authentication("RequestAuthentication");

/** Controllers come before Pods, so that a Deployment gives its name to the Pods that are like its template. */
export const WORKLOAD_KINDS = [Deployment, StatefulSet, DaemonSet, CronJob, Job, ReplicaSet, Pod];

const MESH_KINDS = [
  ...WORKLOAD_KINDS,
  ...[Namespace, Service, GatewayClass, Gateway, HTTPRoute, Route],
  ...[PeerAuthentication, RequestAuthentication],
  ...[AuthorizationPolicy, AuthConfig, EnvoyFilter, Limitador],
];

/** Every kind that a model reads from a cluster: those of the mesh, and the functions' inputs. */
export function listModelKinds(functions: readonly MeshFunction[]): Kind[] {
  const kinds = [...MESH_KINDS, ...listInputKinds(functions).map(({ kind }) => kind)];
  return [...new Map(kinds.map((kind) => [resourceName(kind), kind])).values()];
}
