/** The edits to Istio's and Gateway API's objects that the hops do not follow, although they follow the rest of those kinds. */

import * as z from "zod";
import { isKind } from "../../cluster/kind.ts";
import { type KubeObject, parseGroup, qualifiedName } from "../../cluster/object.ts";
import { AuthorizationPolicy } from "../../desired/authorization-policy.ts";
import { destinationRuleSpec } from "../../mesh/istio/destination-rule.ts";
import { findScheme, listServerHosts, readIstioGateway } from "../../mesh/istio/gateway.ts";
import { DestinationRule, IstioGateway, RequestAuthentication, VirtualService } from "../../mesh/istio/kinds.ts";
import { countTrustedProxies, PROXY_CONFIG } from "../../mesh/istio/mesh-config.ts";
import { type JwtRule, readTokenPolicy } from "../../mesh/istio/request-authentication.ts";
import { listMatchers } from "../../mesh/istio/rule.ts";
import { readVirtualService } from "../../mesh/istio/virtual-service.ts";
import { NetworkPolicy } from "../../mesh/network/kinds.ts";
import { readNetworkPolicy } from "../../mesh/network/network-policy.ts";
import { overlaps } from "../../mesh/routing/hostnames.ts";
import { ListenerSet, ReferenceGrant, XListenerSet } from "../../mesh/routing/kinds.ts";
import { canonicalJson } from "../../patch/canonical-json.ts";
import { equalJson, isJsonObject } from "../../patch/json.ts";
import { indexTokenPolicies } from "../hops/tokens.ts";
import { listIstioListeners, listVirtualServices } from "../istio-gateways.ts";
import { listGatewayRoutes, type Model } from "../model.ts";
import { valuesAt } from "./values-at.ts";

export function isUnreadableMeshObject(object: KubeObject): boolean {
  if (isKind(object, NetworkPolicy)) return readNetworkPolicy(object).some(({ unknownBecause }) => unknownBecause);
  if (isKind(object, VirtualService)) return !readVirtualService(object).ok;
  if (isKind(object, IstioGateway)) return !readIstioGateway(object).ok;
  if (isKind(object, DestinationRule)) return !destinationRuleSpec.safeParse(object.spec).success;
  return isKind(object, RequestAuthentication) && readTokenPolicy(object).problem !== undefined;
}

const granting = z.object({ from: z.array(z.object({ kind: z.string(), namespace: z.string() })) });

/** In a cluster, what is missing does not exist. Files may be only a part of one. */
export function explainMissingPartner(object: KubeObject, model: Model): string | false {
  if (!model.offline) return false;
  const key = qualifiedName(object.metadata);
  const isThis = (other: KubeObject) => other.kind === object.kind && qualifiedName(other.metadata) === key;
  if (isKind(object, ListenerSet) || isKind(object, XListenerSet)) {
    const isServed = [...model.topology.gateways.values()].some(({ attachments }) =>
      attachments.some(({ bindings }) => bindings.some(({ listener }) => isThis(listener.parent))),
    );
    return !isServed && "its Gateway or its routes are not in the files";
  }
  if (isKind(object, IstioGateway)) {
    return (
      !listVirtualServices(model).some(({ gateways }) => gateways.includes(key)) &&
      "none of its VirtualServices is in the files"
    );
  }
  if (!isKind(object, VirtualService)) return false;
  const roots = listVirtualServices(model).filter(
    (each) => isThis(each.object) || each.routes.some((route) => isThis(route.object)),
  );
  const known = new Set(["mesh", ...model.ofKind(IstioGateway).map(({ metadata }) => qualifiedName(metadata))]);
  const isWhole =
    roots.length > 0 &&
    roots.every((each) => each.missingDelegates.length === 0 && each.gateways.every((name) => known.has(name)));
  return !isWhole && "its Gateway, its delegate or the VirtualService that delegates to it is not in the files";
}

/** The search shows what a grant opens only for the routes that it follows. */
export function explainUnfollowedGrant(grant: KubeObject, model: Model): string | false {
  if (!isKind(grant, ReferenceGrant)) return false;
  const routes = listGatewayRoutes(model);
  const isFollowed = granting
    .safeParse(grant.spec)
    .data?.from.every(({ kind, namespace }) =>
      routes.some((route) => route.object.kind === kind && route.namespace === namespace),
    );
  return !isFollowed && "it admits references from objects that are not in the files, or are no HTTP routes";
}

/** Returns what an Istio Gateway or a VirtualService at one forwards without reading HTTP. */
function listRawRoutes(object: KubeObject | undefined): string[] {
  if (object && isKind(object, IstioGateway)) {
    const spec = readIstioGateway(object);
    return spec.ok
      ? spec.value.servers.flatMap((server) => (findScheme(server) ? [] : canonicalJson([spec.value.selector, server])))
      : [];
  }
  if (!object || !isKind(object, VirtualService) || !isJsonObject(object.spec)) return [];
  const { gateways, hosts, tcp, tls } = object.spec;
  const isAtGateway = Array.isArray(gateways) && gateways.some((name) => name !== "mesh");
  return isAtGateway && (tcp || tls) ? [canonicalJson([gateways, hosts, tcp, tls])] : [];
}

export function gainsRawRoute(earlier: KubeObject | undefined, later: KubeObject | undefined): boolean {
  return listRawRoutes(later).some((route) => !listRawRoutes(earlier).includes(route));
}

/** A URL gets the same verdict as before, but another gateway's pods may be on a network where other clients reach them. */
export function explainNewIstioIngress(
  earlier: KubeObject | undefined,
  later: KubeObject,
  before: Model,
): string | false {
  const readSpec = (gateway?: KubeObject) => {
    const spec = gateway && isKind(gateway, IstioGateway) ? readIstioGateway(gateway) : undefined;
    return spec?.ok ? spec.value : undefined;
  };
  const spec = readSpec(later);
  if (!spec || equalJson(readSpec(earlier)?.selector, spec.selector)) return false;
  const elsewhere = listIstioListeners(before).filter(
    ({ servers }) => !servers.some(({ gateway }) => equalJson(readSpec(gateway)?.selector, spec.selector)),
  );
  const served = [
    ...elsewhere.flatMap(({ virtualHosts }) => virtualHosts.map(({ hostname }) => hostname)),
    ...[...before.topology.gateways.values()].flatMap(({ attachments }) =>
      attachments.flatMap(({ hosts }) => [...hosts.keys()]),
    ),
  ];
  const hosts = spec.servers.flatMap((server) => listServerHosts(server, later));
  return (
    hosts.some((host) => served.some((old) => overlaps(host, old))) &&
    "it is a new way in to hosts that were served already, and may be on another network"
  );
}

/** The search tries valid tokens by their claims, so it cannot tell who can sign one, or in which place one is sent. */
export function explainOtherKeys(later: KubeObject, before: Model): string | false {
  if (!isKind(later, RequestAuthentication)) return false;
  const identify = ({ jwks, jwksUri, fromHeaders, fromParams, fromCookies, spaceDelimitedClaims }: JwtRule) =>
    canonicalJson([jwks, jwksUri, fromHeaders, fromParams, fromCookies, spaceDelimitedClaims]);
  const earlier = indexTokenPolicies(before).all.flatMap(({ rules }) => rules);
  const readsTokens = () =>
    before.policies.all.some(({ rules }) => rules.flatMap(listMatchers).some(({ readsToken }) => readsToken));
  if (earlier.length === 0)
    return (
      before.offline &&
      readsTokens() &&
      "policies that ask for a token may now be satisfied, since it is the first of its kind in the files"
    );
  const { namespace, scope, rules } = readTokenPolicy(later);
  // Keys that other pods trusted are still new to these.
  const atSamePods = indexTokenPolicies(before).all.filter(
    (old) =>
      [namespace, before.mesh.rootNamespace].includes(old.namespace) &&
      (equalJson(old.scope, scope) || ("labels" in scope && equalJson(old.scope, { labels: {} }))),
  );
  const isNew = (rule: JwtRule) => {
    const isOfIssuer = ({ issuer }: JwtRule) => issuer === rule.issuer;
    const wasTrusted = atSamePods.some((old) =>
      old.rules.some((each) => isOfIssuer(each) && identify(each) === identify(rule)),
    );
    return !wasTrusted && earlier.some((old) => isOfIssuer(old) && identify(old) !== identify(rule));
  };
  return rules.some(isNew) && "an issuer's tokens are now checked with other keys, or read in another way";
}

/** An AuthorizationPolicy with the label is uncertain in the search itself. */
export function explainOtherRevision(earlier: KubeObject, later: KubeObject): string | false {
  const isIstios = parseGroup(later.apiVersion).endsWith(".istio.io") && !isKind(later, AuthorizationPolicy);
  const [was, is] = [earlier, later].map(({ metadata }) => metadata.labels?.["istio.io/rev"]);
  return isIstios && was !== is && "other revisions of istiod now read it (istio.io/rev)";
}

/** The search tries each client address, and cannot tell which entry of `X-Forwarded-For` a client is able to write. */
export function explainOtherTrust(earlier: KubeObject, later: KubeObject, { mesh }: Model): string | false {
  const [was = 0, is = 0] = [earlier, later].map((object) => {
    const text = valuesAt(object, [PROXY_CONFIG]).findLast((each) => typeof each === "string");
    return countTrustedProxies(mesh, text === undefined ? {} : { [PROXY_CONFIG]: text });
  });
  return (
    was > 0 && is > 0 && was !== is && `it now trusts ${is} entries of X-Forwarded-For, and a client may write those`
  );
}
