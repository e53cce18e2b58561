/** Finds the backends of routes for which the proxy answers with an error. */
import type { KubeObject } from "../../cluster/object.ts";
import { listIstioListeners } from "../istio-gateways.ts";
import { listGatewayRoutes, type Model } from "../model.ts";
import { backendsOfRule, forwardByVirtualRoute } from "../route-backends.ts";
import type { Backend } from "../workloads.ts";
import type { Fault } from "./finding.ts";

/** Such a route denies everything, so a statement about it may hold only until someone repairs it. */
export function checkBackends(model: Model): Fault[] {
  const ofGatewayApi = listGatewayRoutes(model).flatMap((route) =>
    route.spec.rules.flatMap((_, index) =>
      listDead(route.object, `rules[${index}]`, backendsOfRule(model, route, index)),
    ),
  );
  const ofIstio = listIstioListeners(model)
    .flatMap(({ virtualHosts }) => virtualHosts.flatMap(({ routes }) => routes))
    .flatMap((route) => {
      const { backends } = forwardByVirtualRoute(model, route, route.server.port.number);
      return listDead(route.object, `http[${route.index}]`, backends);
    });
  return [...ofGatewayApi, ...ofIstio];
}

function listDead(object: KubeObject, rule: string, backends: readonly Backend[]): Fault[] {
  return backends.flatMap(({ service, port, refusal }) =>
    refusal
      ? { severity: "warning", code: "dead-backend", object, about: [service, port], message: `${rule}: ${refusal}` }
      : [],
  );
}
