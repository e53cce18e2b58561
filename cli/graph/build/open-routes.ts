/**
 * The routes that a stranger's request gets through, or may. A route with no mark reads as protected, so one request
 * of every kind that the rules tell apart is tried, by the search that `diff` uses.
 */

import { ANONYMOUS } from "../../../shared/analysis/chain/authorino.ts";
import type { Passage } from "../../../shared/analysis/chain/passage.ts";
import { httpOf } from "../../../shared/analysis/chain/request.ts";
import { TooComplex } from "../../../shared/analysis/diff/automaton.ts";
import { type Region, search } from "../../../shared/analysis/diff/search.ts";
import { headersOf, targetOf } from "../../../shared/analysis/diff/subject.ts";
import type { Model } from "../../../shared/analysis/model.ts";
import { describeQuestion } from "../../../shared/analysis/question.ts";
import { authorityAt, type Socket } from "../../../shared/analysis/sockets.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { Gateway } from "../../../shared/mesh/routing/kinds.ts";
import type { Exposure } from "../graph.ts";
import { crowdedHosts, entrancesOf, MAX_NAMES } from "./entrances.ts";

export function openRoutes(model: Model): Map<KubeObject, Exposure> {
  const found = new Map<KubeObject, Exposure>();
  const add = (route: KubeObject, exposure: Exposure) => {
    const earlier = found.get(route);
    if (!earlier || (earlier.mark === "unknown" && exposure.mark === "unprotected")) found.set(route, exposure);
  };
  for (const [route, note] of unsearched(model)) add(route, { mark: "unknown", note });

  for (const { socket, routes, signals, door } of entrancesOf(model)) {
    try {
      search({ before: [], after: signals, isMesh: false }, (region) => {
        const { address, http, request } = requestIn(model, socket, region);
        const passage = door(address, http)?.follow();
        const exposure = passage && exposureOf(passage, region, request);
        const route = exposure && passage.links().find(({ stage }) => stage === "route")?.object;
        if (route) add(route, exposure);
        return undefined;
      });
    } catch (error) {
      if (!(error instanceof TooComplex)) throw error;
      const note = `The search for an open request was given up, since ${error.message}.`;
      for (const route of routes) add(route, { mark: "unknown", note });
    }
  }
  return found;
}

/** The Gateway of this key may serve routes, although it is not in the topology. */
export function isUnseen({ topology, offline, find }: Model, key: string): boolean {
  const [namespace, name = ""] = key.split("/");
  return !topology.gateways.has(key) && (offline || find(Gateway, namespace, name) !== undefined);
}

/** The routes with requests that the search does not try, and why. */
function* unsearched(model: Model): Generator<[KubeObject, string]> {
  for (const { object, parents, spec } of model.topology.routes.values()) {
    const unseen = parents.find((key) => isUnseen(model, key));
    if (unseen) yield [object, `What its Gateway ${unseen} asks for is not known.`];
    // A Service as a parent is no way in from outside.
    const other = spec.parentRefs.find(({ kind }) => kind !== "Gateway" && kind !== "Service");
    if (other) yield [object, `Its parent is a ${other.kind}, which is not modelled.`];
  }
  for (const gateway of model.topology.gateways.values()) {
    for (const host of crowdedHosts(gateway)) {
      const note = `The routes of ${host} test over ${MAX_NAMES} headers and parameters, too many to search.`;
      for (const { route, hosts } of gateway.attachments) if (hosts.has(host)) yield [route.object, note];
    }
  }
  for (const { object, spec } of model.routes) {
    if (spec.hosts.length === 0) yield [object, "It has no host until a router gives it one."];
  }
}

function requestIn(model: Model, socket: Socket, { values }: Region) {
  const [host, method, path] = [values.get("host") ?? "other.example", values.get("method") ?? "GET", targetOf(values)];
  const authority = authorityAt(socket, host);
  const headers = headersOf(values, authority === host ? undefined : host);
  return {
    address: { ...socket, authority, path },
    // A stranger has no valid token.
    http: { ...httpOf(model, method, path, headers, host), claims: null },
    request: describeQuestion({ url: `${socket.scheme}://${authority}${path}`, method, headers }),
  };
}

function exposureOf(passage: Passage, { variesIn }: Region, request: string): Exposure | undefined {
  const { verdict, summary, checks, passesGateway, viaAuthorino, links } = passage;
  const isAnonymous = checks.includes(ANONYMOUS);
  const isWavedOn = verdict === "external" && isAnonymous && !links().some(({ stage }) => stage === "authorization");
  if (verdict === "allow" || passesGateway || isWavedOn) {
    return { mark: "unprotected", note: `${request} gets through with no credentials asked.` };
  }
  if (verdict === "unknown" || isAnonymous) return { mark: "unknown", note: `${request} may get through: ${summary}.` };
  if (variesIn.has("istio") || (variesIn.has("authorino") && viaAuthorino)) {
    return { mark: "unknown", note: "A condition tests its requests in a way that is not searched." };
  }
  return undefined;
}
