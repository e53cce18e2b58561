import { html, raw } from "hono/html";
import { boundedCache } from "../../../shared/runtime/cache.ts";
import { type Card, countMarks, findHome, type Graph, listEntries } from "../../graph/graph.ts";
import { type Narrowing, overview } from "../../graph/narrow.ts";
import { explainExcess, toInlineSvg } from "../../graph/svg/picture.ts";
import { chooseTint } from "../../graph/svg/theme.ts";
import { empty, type Html, linkTo, linkToEntry, panel, tag, type View } from "./view.ts";

const pictures = boundedCache<string>(8);

export function graphPanel({ whole, part, narrowing }: View): Html {
  const marks = countMarks(listEntries(part.cards.filter(({ context }) => !context)));
  const query = linkTo(narrowing).slice(1);
  const heading = html`<h2>Who may reach what</h2>
    ${marks.map(([mark, count]) => tag(mark, `${count} ${mark}${mark === "warning" && count > 1 ? "s" : ""}`))}
    <div class="tools">
      <a href="/graph.svg${query}" download>SVG</a>
      <a href="/graph.mmd${query}">Mermaid</a>
      <div class="zoom"><button type="button" data-zoom="out" aria-label="Zoom out">−</button><button type="button"
        data-zoom="fit">Fit</button><button type="button" data-zoom="in" aria-label="Zoom in">+</button></div>
    </div>`;
  return panel("graph", heading, html`${places(whole, narrowing)}${stage(part, whole, narrowing)}`);
}

function places(whole: Graph, { namespace, focus }: Narrowing): Html {
  const place = (text: string | Html, narrowing: Narrowing, current: boolean) =>
    html`<a href="${linkTo(narrowing)}" ${current && raw('aria-current="page"')}>${text}</a>`;
  const homes = new Map(whole.cards.map((card) => [findHome(card), card]));
  return html`<nav class="places" aria-label="Namespaces">
    ${place("All namespaces", {}, !namespace && !focus)}
    ${focus && place(focus, { focus }, true)}
    ${[...homes].map(([name, card]) => name && place(html`${swatch(card)}${name}`, { namespace: name }, !focus && name === namespace))}
  </nav>`;
}

function swatch(card: Card): Html {
  return html`<svg class="mesh" width="8" height="8"><g class="${chooseTint(card)}"><circle class="accent" cx="4" cy="4" r="4"/></g></svg>`;
}

/** Laying out is the slow part of the page, and most refreshes leave the graph as it was. */
function drawPicture(graph: Graph): string {
  const key = JSON.stringify(graph);
  const picture = pictures.get(key) ?? toInlineSvg(graph, linkToEntry);
  pictures.set(key, picture);
  return picture;
}

function stage(part: Graph, whole: Graph, { namespace, focus }: Narrowing): Html {
  if (part.cards.length === 0) {
    return empty(
      namespace || focus
        ? `Nothing in the graph matches ${focus || namespace}.`
        : "There is no gateway, route, workload or policy to draw yet.",
    );
  }
  const excess = explainExcess(part);
  const shown = excess ? overview(part, whole) : part;
  return html`${excess && empty(`${excess}. Choose a namespace, or an input below.`)}
    ${!explainExcess(shown) && html`<div class="stage">${raw(drawPicture(shown))}</div>`}`;
}
