/** A URL that opens or closes on one port reads like a whole site that does, unless its other ports are named. */
import { decide } from "../explain.ts";
import type { Model } from "../model.ts";
import { parseUrl } from "../query.ts";
import { formatAuthority, listSockets } from "../sockets.ts";
import type { AccessChange } from "./change.ts";

export function withOtherPorts(changes: readonly AccessChange[], before: Model, after: Model): AccessChange[] {
  const [earlier, later] = [
    listSockets(before.topology.gateways.values()),
    listSockets(after.topology.gateways.values()),
  ];
  return changes.map((change) => {
    const { example, summary, direction } = change;
    if (!example || !("url" in example.request) || direction === "unjudged") return change;
    if (example.before !== "deny" && example.after !== "deny") return change;
    const { request } = example;
    const [model, sockets, tense] =
      example.before === "deny" ? [before, earlier, "already was"] : [after, later, "still is"];
    const { authority, path } = parseUrl(request.url);
    const origin = sockets
      .map((socket) => `${socket.scheme}://${formatAuthority(socket, authority)}`)
      .find((each) => decide(model, { ...request, url: each + path }).verdict !== "deny");
    return origin ? { ...change, summary: `${summary} (at ${origin} it ${tense})` } : change;
  });
}
