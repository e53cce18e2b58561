/** Shows who can reach the card that the page is narrowed to, as `who-can` lists it. */
import { html } from "hono/html";
import type { Model } from "../../../shared/analysis/model.ts";
import { type Access, listAccessFromOutside, whoCan } from "../../../shared/analysis/reach/who-can.ts";
import { qualifiedName } from "../../../shared/cluster/object.ts";
import type { Card, Graph } from "../../graph/graph.ts";
import { describeCallers, describeDestination, describeRequests, listCauses } from "../../print/access.ts";
import { empty, type Html, MAX_LISTED, panel, rest, tag, type View } from "./view.ts";

export function reachPanel({ survey, whole, part, narrowing }: View): Html {
  const card = narrowing.focus ? part.cards.find(({ context, role }) => !context && role !== "namespace") : undefined;
  const access = card && listAccessTo(survey.model, card, whole);
  if (!card || !access) return html`<div id="reach" data-region hidden></div>`;

  const items = access.slice(0, MAX_LISTED).map((entry) => {
    const isOpen = entry.verdict === "allow" && describeCallers(entry) === "anyone";
    const destination = describeDestination(entry);
    return html`<li>
      <p>${tag(isOpen ? "unprotected" : entry.verdict, entry.verdict)} <b>${describeCallers(entry)}</b></p>
      <p>${destination !== qualifiedName(card) && `${destination}: `}${describeRequests(entry)}</p>
      ${listCauses(entry).map((cause) => html`<p class="muted">${cause}</p>`)}
    </li>`;
  });
  const body =
    items.length > 0 ? html`<ul class="list">${items}</ul>${rest(access)}` : empty("No request gets through.");
  return panel("reach", html`<h2>Who can reach ${qualifiedName(card)}</h2>`, body);
}

/** Returns `undefined` for a card that no request goes to, such as a policy's. */
function listAccessTo(model: Model, card: Card, { arrows }: Graph): Access[] | undefined {
  if (card.role === "account") return whoCan(model, { to: qualifiedName(card) });
  if (card.kind === "Service") return whoCan(model, { to: `Service/${qualifiedName(card)}` });
  if (card.role !== "route" && card.role !== "gateway") return undefined;
  const routes = card.role === "route" ? [card.id] : arrows.flatMap(({ from, to }) => (from === card.id ? to : []));
  return listAccessFromOutside(model).filter((entry) => entry.routes.some((route) => routes.includes(route)));
}
