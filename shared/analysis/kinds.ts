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
import { isKind, type Kind, resourceName } from "../cluster/kind.ts";
import type { KubeObject } from "../cluster/object.ts";
import { AuthorizationPolicy } from "../desired/authorization-policy.ts";
import { EnvoyFilter } from "../desired/envoy-filter.ts";
import { AuthConfig } from "../mesh/authorino/auth-config.ts";
import {
  DestinationRule,
  IstioGateway,
  PeerAuthentication,
  RequestAuthentication,
  VirtualService,
} from "../mesh/istio/kinds.ts";
import { Limitador } from "../mesh/limitador/kinds.ts";
import { NetworkPolicy, OTHER_POLICY_KINDS } from "../mesh/network/kinds.ts";
import {
  Gateway,
  GatewayClass,
  GRPCRoute,
  HTTPRoute,
  ListenerSet,
  ReferenceGrant,
  XListenerSet,
} from "../mesh/routing/kinds.ts";
import { Route } from "../mesh/routing/openshift-route.ts";
import { listInputKinds } from "./sources.ts";

/** Controllers come before Pods, so that a Deployment gives its name to the Pods that are like its template. */
export const WORKLOAD_KINDS = [Deployment, StatefulSet, DaemonSet, CronJob, Job, ReplicaSet, Pod];

export const GATEWAY_ROUTE_KINDS = [HTTPRoute, GRPCRoute];

export const isGatewayRoute = (object: KubeObject) => GATEWAY_ROUTE_KINDS.some((kind) => isKind(object, kind));

const MESH_KINDS = [
  ...WORKLOAD_KINDS,
  ...[Namespace, Service, GatewayClass, Gateway, ListenerSet, XListenerSet, HTTPRoute, GRPCRoute, Route],
  ...[ReferenceGrant, IstioGateway, VirtualService, DestinationRule, PeerAuthentication, RequestAuthentication],
  ...[NetworkPolicy, ...OTHER_POLICY_KINDS],
  ...[AuthorizationPolicy, AuthConfig, EnvoyFilter, Limitador],
];

/** Every kind that a model reads from a cluster: those of the mesh, and the functions' inputs. */
export function listModelKinds(functions: readonly MeshFunction[]): Kind[] {
  const kinds = [...MESH_KINDS, ...listInputKinds(functions).map(({ kind }) => kind)];
  return [...new Map(kinds.map((kind) => [resourceName(kind), kind])).values()];
}
