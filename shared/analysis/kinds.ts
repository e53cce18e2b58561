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
import { defineKind, isKind, type Kind, resourceName } from "../cluster/kind.ts";
import type { KubeObject } from "../cluster/object.ts";
import { AuthorizationPolicy } from "../desired/authorization-policy.ts";
import { EnvoyFilter } from "../desired/envoy-filter.ts";
import { AuthConfig } from "../mesh/authorino/auth-config.ts";
import {
  DestinationRule,
  IstioGateway,
  PeerAuthentication,
  RequestAuthentication,
  Sidecar,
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
import { isJsonObject } from "../patch/json.ts";
import { listInputKinds } from "./sources.ts";

/** Controllers come before Pods, so that a Deployment gives its name to the Pods that are like its template. */
const BUILT_IN_WORKLOADS = [Deployment, StatefulSet, DaemonSet, CronJob, Job, ReplicaSet, Pod];

/** A cluster has their Pods, so these are read only from files. */
const OTHER_WORKLOADS = [
  defineKind({ group: "argoproj.io", versions: ["v1alpha1"], kind: "Rollout", plural: "rollouts" }),
  defineKind({ group: "apps.openshift.io", versions: ["v1"], kind: "DeploymentConfig", plural: "deploymentconfigs" }),
];

export const WORKLOAD_KINDS = [...OTHER_WORKLOADS, ...BUILT_IN_WORKLOADS];

/** A Rollout may borrow the template of a Deployment, which then stands for its pods. */
export function isWorkload(object: KubeObject): boolean {
  const borrowsTemplate = isJsonObject(object.spec) && object.spec.workloadRef !== undefined && !object.spec.template;
  return WORKLOAD_KINDS.some((kind) => isKind(object, kind)) && !borrowsTemplate;
}

export const GATEWAY_ROUTE_KINDS = [HTTPRoute, GRPCRoute];

export const isGatewayRoute = (object: KubeObject) => GATEWAY_ROUTE_KINDS.some((kind) => isKind(object, kind));

const MESH_KINDS = [
  ...BUILT_IN_WORKLOADS,
  ...[Namespace, Service, GatewayClass, Gateway, ListenerSet, XListenerSet, HTTPRoute, GRPCRoute, Route],
  ...[ReferenceGrant, IstioGateway, VirtualService, DestinationRule, PeerAuthentication, RequestAuthentication],
  ...[Sidecar, NetworkPolicy, ...OTHER_POLICY_KINDS],
  ...[AuthorizationPolicy, AuthConfig, EnvoyFilter, Limitador],
];

/** Every kind that a model reads from a cluster: those of the mesh, and the functions' inputs. */
export function listModelKinds(functions: readonly MeshFunction[]): Kind[] {
  const kinds = [...MESH_KINDS, ...listInputKinds(functions).map(({ kind }) => kind)];
  return [...new Map(kinds.map((kind) => [resourceName(kind), kind])).values()];
}
