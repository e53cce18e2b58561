/** A URL that opens or closes on one port reads like a whole site that does, unless its other ports are named. */
import { follow } from "../explain.ts";
import type { Model } from "../model.ts";
import { addressOf } from "../question.ts";
import { authorityAt, socketsOf } from "../sockets.ts";
import type { AccessChange } from "./access.ts";

export function withOtherPorts(changes: readonly AccessChange[], before: Model, after: Model): AccessChange[] {
  const [earlier, later] = [socketsOf(before.topology.gateways.values()), socketsOf(after.topology.gateways.values())];
  return changes.map((change) => {
    const { example, summary, direction } = change;
    if (!example || !("url" in example.request) || direction === "unjudged") return change;
    if (example.before !== "deny" && example.after !== "deny") return change;
    const { request } = example;
    const [model, sockets, tense] =
      example.before === "deny" ? [before, earlier, "already was"] : [after, later, "still is"];
    const { authority, path } = addressOf(request.url);
    const origin = sockets
      .map((socket) => `${socket.scheme}://${authorityAt(socket, authority)}`)
      .find((each) => follow(model, { ...request, url: each + path }).verdict !== "deny");
    return origin ? { ...change, summary: `${summary} (at ${origin} it ${tense})` } : change;
  });
}
