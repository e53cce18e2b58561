/**
 * A request through one of Istio's own Gateways. It meets the virtual host for its `Host`, there the first route of a
 * VirtualService that fits, then the layers at the gateway's pod, and then one of the route's destinations.
 */
import { describeObject, qualifiedName } from "../../cluster/object.ts";
import { all, any, not, present } from "../../mesh/predicate/predicate.ts";
import { isUnder } from "../../mesh/routing/hostnames.ts";
import type { Socket } from "../../mesh/routing/route-table.ts";
import { canonicalJson } from "../../patch/canonical-json.ts";
import { type BoundServer, type IstioListener, type IstioVirtualHost, listIstioListeners } from "../istio-gateways.ts";
import type { Model } from "../model.ts";
import { forwardByVirtualRoute } from "../route-backends.ts";
import { recordRoute } from "./forward.ts";
import {
  checkVirtualRoute,
  enterGateway,
  type GatewayOptions,
  isOnHost,
  NO_METADATA,
  type ServedHost,
} from "./gateway.ts";
import { always, type Case, cannotTell, changing, deny, firstMatch, type TraceStep } from "./hop.ts";
import { hopsAtPod } from "./layers.ts";
import { beyondGatewayHops, traceVirtualRoute } from "./service.ts";

/** With `via`, it lists only the hosts of the pods that serve the Gateway of that `namespace/name`. */
export function listIstioHosts(
  model: Model,
  socket: Socket,
  options: GatewayOptions & { via?: string } = {},
): ServedHost[] {
  const onSocket = listIstioListeners(model).filter(
    ({ scheme, port }) => scheme === socket.scheme && port === socket.port,
  );
  const isAsked = ({ gateway }: BoundServer) => !options.via || qualifiedName(gateway.metadata) === options.via;
  const pods = new Set(onSocket.filter(({ servers }) => servers.some(isAsked)).map(({ pod }) => pod));

  return onSocket
    .filter(({ pod }) => pods.has(pod))
    .flatMap((listener) => {
      const otherNames = onSocket.flatMap((other) =>
        other !== listener && other.pod === listener.pod ? other.serverNames : [],
      );
      // A TLS client gets the server with the most specific name.
      const picksListener = any(
        listener.serverNames.map((name) => {
          const narrower = otherNames.filter((other) => other !== name && isUnder(other, name));
          return all([
            isOnHost(name, "server name"),
            not(any(narrower.map((other) => isOnHost(other, "server name")))),
          ]);
        }),
      );
      return listener.virtualHosts.map((host) => ({
        hostname: host.hostname,
        when: all([isOnHost(host.hostname), picksListener]),
        isRouted: () => !host.redirect && any(host.routes.map(({ when }) => when)),
        hop: firstMatch(() => listRouteCases(model, listener, host, options)),
      }));
    });
}

function listRouteCases(
  model: Model,
  listener: IstioListener,
  host: IstioVirtualHost,
  options: GatewayOptions,
): Case[] {
  const { hostname, redirect, routes, virtualServices } = host;
  if (redirect) {
    return [
      {
        when: true,
        steps: () => [traceServer(redirect)],
        next: deny("the gateway answers with a redirect to HTTPS, and forwards nothing"),
      },
    ];
  }
  const incomplete = virtualServices.find(({ missingDelegates }) => model.offline && missingDelegates.length > 0);
  const lacking =
    incomplete &&
    `${describeObject(incomplete.object)} delegates to ${incomplete.missingDelegates.join(" and ")}, which is not in these files`;
  return [
    { when: not(present("path")), next: deny("Envoy refuses the path") },
    ...routes.map(
      (route): Case => ({
        when: route.when,
        steps: () => [traceServer(route), traceVirtualRoute(route)],
        assumes: () => (lacking ? [`no earlier route takes it, although ${lacking}`] : []),
        next: [firstMatch(() => [followRoute(model, listener, hostname, route, options)])],
      }),
    ),
    {
      when: true,
      steps: () => routes.slice(0, 1).map(traceServer),
      next: lacking
        ? cannotTell("missing-gateway", lacking, "")
        : deny(`no route of the VirtualServices for ${hostname} matches, so the gateway answers 404`),
    },
  ];
}

function followRoute(
  model: Model,
  { pod, podPort }: IstioListener,
  hostname: string,
  route: IstioVirtualHost["routes"][number],
  options: GatewayOptions,
): Case {
  const { tls, port } = route.server;
  const forwarding = forwardByVirtualRoute(model, route, port.number);
  const wantsCertificate = tls?.mode === "MUTUAL" || tls?.mode === "ISTIO_MUTUAL";
  const clientCheck =
    wantsCertificate &&
    cannotTell("client-check", "the server admits only clients with a certificate that it trusts", canonicalJson(tls));
  const next = [
    recordRoute(route.object, forwarding),
    ...(clientCheck ? [always({ next: clientCheck })] : []),
    changing({ port: String(podPort), ...NO_METADATA, ...enterGateway(model, pod) }),
    ...checkVirtualRoute(model, pod),
    ...hopsAtPod(model, { workload: pod, gateway: { hosts: isOnHost(hostname) } }),
    ...(forwarding.backends.length > 0 ? [changing(NO_METADATA)] : []),
    ...beyondGatewayHops(model, pod, forwarding, options.stopAtGateway),
  ];
  return { when: true, next };
}

function traceServer({ gateway, server: { port } }: BoundServer): TraceStep {
  return { stage: "gateway", object: gateway, text: `server ${port.protocol} ${port.number}` };
}
