/** Keeps the events that cannot change a Route's objects from costing a pass over its namespace. */
import { isPathSegment } from "../../../shared/cluster/address.ts";
import { Service } from "../../../shared/cluster/core-kinds.ts";
import { typeMeta } from "../../../shared/cluster/kind.ts";
import { type KubeObject, type ObjectMeta, withoutContent } from "../../../shared/cluster/object.ts";
import { ifServed, type Reader } from "../../../shared/cluster/reader.ts";
import { AuthorizationPolicy } from "../../../shared/desired/authorization-policy.ts";
import { EnvoyFilter } from "../../../shared/desired/envoy-filter.ts";
import { Route } from "../../../shared/mesh/routing/openshift-route.ts";
import { readService, SERVICE_NAME_LABEL } from "../../../shared/mesh/routing/service.ts";
import type { Owned, Scope } from "../../../shared/reconcile/reconciler.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import { MANAGED_LABEL } from "../labels.ts";
import { DESCRIPTORS_PREFIX } from "./descriptors.ts";
import { SHARED_FILTER_NAME } from "./shared-filter.ts";

export async function hasLabelledRoute(reader: Reader, { namespace }: Scope): Promise<boolean> {
  return (await ifServed(reader.exists(Route, { namespace, labelSelector: MANAGED_LABEL }))) ?? false;
}

/**
 * No selector finds a Route whose label is misspelt or lost, nor its objects, whose mark is an annotation. So an
 * unlabelled Route counts where the namespace has any AuthorizationPolicy, or our shared filter. That takes up to three
 * more reads, so only Services ask. For such a Route, the busier EndpointSlices and Limitador wait for the next sweep.
 */
export async function mayHaveManagedRoute(reader: Reader, { namespace }: Scope): Promise<boolean> {
  if (await hasLabelledRoute(reader, { namespace })) return true;
  if (!(await ifServed(reader.exists(Route, { namespace })))) return false;
  if (await ifServed(reader.exists(AuthorizationPolicy, { namespace }))) return true;
  return (await ifServed(reader.get(EnvoyFilter, { namespace, name: SHARED_FILTER_NAME }))) !== undefined;
}

/** An EndpointSlice changes with each of its Pods, but it is read only for a Service whose target port is a name. */
export async function mayChangePorts(reader: Reader, scope: Scope, slice: ObjectMeta): Promise<boolean> {
  if (!(await hasLabelledRoute(reader, scope))) return false;
  const name = slice.labels?.[SERVICE_NAME_LABEL];
  if (!name || !isPathSegment(name)) return true;
  const service = await reader.get(Service, { namespace: scope.namespace, name });
  const spec = service && readService(service);
  return spec?.ok === true && spec.value.ports.some(({ targetPort }) => typeof targetPort === "string");
}

export function withoutEndpoints({ endpoints: _, ...slice }: KubeObject): KubeObject {
  return slice;
}

/** An object without our mark matters only under a name of some Route's: it may have lost the mark, or be freeing the name. */
export function skipOthersObjects(owned: Owned): Owned {
  return {
    ...owned,
    trim: (object) => (owned.sourceOf(object) === undefined ? withoutContent(object) : object),
    async matters(reader, { namespace }, metadata) {
      if (owned.sourceOf({ ...typeMeta(owned.kind), metadata }) !== undefined) return true;
      const names = listPossibleRoutes(metadata.name);
      if (!names) return true;
      const routes = await Promise.all(names.map((name) => ifServed(reader.get(Route, { namespace, name }))));
      return routes.some((route) => route !== undefined);
    },
  };
}

/** A name of this length may have been cut, so the Route that it comes from cannot be told. */
const LONG_NAME = 240;

/**
 * Undoes how a Route's objects are named: `route-shop-1a2b3c4d` may be for the Route `shop`, among others. Returns
 * `undefined` for a name that is too ambiguous, as that of an alternate backend is.
 */
function listPossibleRoutes(name: string): string[] | undefined {
  if (name.length > LONG_NAME || name.includes("--") || name.includes("-was-")) return undefined;
  const withAndWithoutHash = [name, name.replace(/-[0-9a-f]{8}$/, "")];
  const withoutPrefix = withAndWithoutHash.filter((each) => each.startsWith(DESCRIPTORS_PREFIX));
  const candidates = [...withAndWithoutHash, ...withoutPrefix.map((each) => each.slice(DESCRIPTORS_PREFIX.length))];
  return unique(candidates).filter(isPathSegment);
}
