/** The kinds that the model of access reads. */
import { AuthPolicy } from "../../functions/auth-policy/policy/kind.ts";
import { Limitador, RateLimitPolicy, Route } from "../../functions/route/kinds.ts";
import { TrafficTarget } from "../../functions/traffic-target/smi/kinds.ts";
import { AuthConfig } from "../../shared/authorino/auth-config.ts";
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
} from "../../shared/cluster/core-kinds.ts";
import { defineKind } from "../../shared/cluster/kind.ts";
import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { EnvoyFilter } from "../../shared/desired/envoy-filter.ts";
import { Gateway, GatewayClass, HTTPRoute } from "../../shared/gateway-api/kinds.ts";

const authentication = (kind: string) =>
  defineKind({ group: "security.istio.io", versions: ["v1", "v1beta1"], kind, plural: `${kind.toLowerCase()}s` });

export const PeerAuthentication = authentication("PeerAuthentication");
export const RequestAuthentication = authentication("RequestAuthentication");

/** Controllers come before Pods, so that a Deployment gives its name to the Pods that are like its template. */
export const WORKLOAD_KINDS = [Deployment, StatefulSet, DaemonSet, CronJob, Job, ReplicaSet, Pod];

export const MODEL_KINDS = [
  ...WORKLOAD_KINDS,
  ...[Namespace, Service, GatewayClass, Gateway, HTTPRoute, Route],
  ...[PeerAuthentication, RequestAuthentication],
  ...[TrafficTarget, AuthPolicy, RateLimitPolicy],
  ...[AuthorizationPolicy, AuthConfig, EnvoyFilter, Limitador],
];
