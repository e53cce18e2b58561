/** A URL that opens or closes on one port reads like a whole site that does, unless its other ports are named. */
import { withoutPort } from "../../../shared/authorino/host-lookup.ts";
import { speaksHttp } from "../../../shared/gateway-api/attachment.ts";
import { follow } from "../explain.ts";
import type { Model } from "../model.ts";
import { addressOf } from "../question.ts";
import { type Socket, socketOf } from "../route-tables.ts";
import type { AccessChange } from "./access.ts";

export function withOtherPorts(changes: readonly AccessChange[], before: Model, after: Model): AccessChange[] {
  const [earlier, later] = [socketsOf(before), socketsOf(after)];
  return changes.map((change) => {
    const { example, summary, direction } = change;
    if (!example || !("url" in example.request) || direction === "unjudged") return change;
    if (example.before !== "deny" && example.after !== "deny") return change;
    const { request } = example;
    const [model, sockets, tense] =
      example.before === "deny" ? [before, earlier, "already was"] : [after, later, "still is"];
    const { authority, path } = addressOf(request.url);
    const origin = sockets
      .map((socket) => originOf(withoutPort(authority), socket))
      .find((each) => follow(model, { ...request, url: each + path }).verdict !== "deny");
    return origin ? { ...change, summary: `${summary} (at ${origin} it ${tense})` } : change;
  });
}

function socketsOf({ topology }: Model): Socket[] {
  const sockets = [...topology.gateways.values()].flatMap(({ spec }) =>
    spec.listeners.filter(speaksHttp).map(socketOf),
  );
  return [...new Map(sockets.map((socket) => [originOf("", socket), socket])).values()];
}

function originOf(host: string, { scheme, port }: Socket): string {
  return `${scheme}://${host}${port === (scheme === "https" ? 443 : 80) ? "" : `:${port}`}`;
}
