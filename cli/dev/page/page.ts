/** The dev server's home page, and the routes that it needs. No function can have their names. */
import { type Context, Hono } from "hono";
import { html } from "hono/html";
import { secureHeaders } from "hono/secure-headers";
import { cached } from "../../../shared/runtime/collections.ts";
import { messageOf } from "../../../shared/runtime/logger.ts";
import { buildGraph } from "../../graph/build/build.ts";
import type { Graph } from "../../graph/graph.ts";
import { toMermaid } from "../../graph/mermaid.ts";
import { narrow, overview } from "../../graph/narrow.ts";
import type { Survey } from "../../graph/survey.ts";
import { explainExcess, toSvg } from "../../graph/svg/picture.ts";
import { GRAPH_STYLE } from "../../graph/svg/theme.ts";
import type { DevSession } from "../session.ts";
import script from "./browser.js" with { type: "text" };
import explainStyle from "./explain.css" with { type: "text" };
import { explainPanel, type Query } from "./explain-panel.ts";
import graphStyle from "./graph.css" with { type: "text" };
import { graphPanel } from "./graph-panel.ts";
import { inputsPanel } from "./inputs-panel.ts";
import { eventsPanel, findingsPanel } from "./lists.ts";
import pageStyle from "./page.css" with { type: "text" };
import { reachPanel } from "./reach-panel.ts";
import type { Html, View } from "./view.ts";

const STYLE = [GRAPH_STYLE, pageStyle, graphStyle, explainStyle].join("\n");

const SELF = ["'self'"];
const NONE = ["'none'"];

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="8"
fill="#4f46e5"/><path d="M8 23V9l8 9 8-9v14" fill="none" stroke="#fff" stroke-width="1.8"/><path
d="M8 23h0M8 9h0M16 18h0M24 9h0M24 23h0" stroke="#fff" stroke-width="5.4" stroke-linecap="round"/></svg>`;

const guarded = secureHeaders({
  strictTransportSecurity: false,
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    imgSrc: SELF,
    connectSrc: SELF,
    formAction: SELF,
    baseUri: NONE,
    frameAncestors: NONE,
  },
});

export function pageRoutes(session: DevSession): Hono {
  const send = (c: Context, type: string, body: string) =>
    c.body(body, 200, { "Content-Type": `${type}; charset=utf-8`, "Cache-Control": "no-store" });

  const graphs = new WeakMap<Survey, Graph>();
  async function loadView({ namespace, focus }: Query): Promise<View> {
    const survey = await session.survey();
    const [whole, narrowing] = [cached(graphs, survey, () => buildGraph(survey)), { namespace, focus }];
    return { survey, redact: session.redact, whole, narrowing, part: narrow(whole, narrowing) };
  }

  return new Hono()
    .get("/", guarded, async (c) => {
      // Read first: a change that comes while the page is drawn must still look new to the browser.
      const { revision } = session.journal;
      const view = await loadView(c.req.query()).catch(messageOf);
      return send(c, "text/html", `${await page(session, revision, c.req.query(), view)}`);
    })
    .get("/graph.svg", async (c) => {
      const { part, whole } = await loadView(c.req.query());
      const shown = explainExcess(part) ? overview(part, whole) : part;
      const excess = explainExcess(shown);
      c.header("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'");
      return excess ? c.text(`${excess}\n`, 422) : send(c, "image/svg+xml", toSvg(shown));
    })
    .get("/graph.mmd", guarded, async (c) => send(c, "text/plain", toMermaid((await loadView(c.req.query())).part)))
    .get("/_/revision", guarded, (c) => send(c, "text/plain", session.journal.revision))
    .get("/_/page.css", guarded, (c) => send(c, "text/css", STYLE))
    .get("/_/page.js", guarded, (c) => send(c, "text/javascript", script))
    .get("/_/icon.svg", guarded, (c) => send(c, "image/svg+xml", ICON))
    .onError((error, c) => c.text(`${error.message}\n`, 503));
}

/** `view` is a message when the objects could not be read. */
function page({ source, faults, journal }: DevSession, revision: string, query: Query, view: View | string): Html {
  const read = typeof view === "string" ? undefined : view;
  const region = (id: string, draw: (view: View) => Html) =>
    read ? draw(read) : html`<div id="${id}" data-region hidden></div>`;
  return html`<!doctype html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width, initial-scale=1">
  <title>Meshwright</title>
  <link rel="icon" href="/_/icon.svg">
  <link rel="stylesheet" href="/_/page.css">
  <script type="module" src="/_/page.js"></script>
</head>
<body data-revision="${revision}">
  <header class="masthead">
    <h1><a href="/"><img src="/_/icon.svg" alt="" width="26" height="26">Meshwright</a></h1>
    <p class="source muted" id="source" data-region>${source}</p>
    <p id="pulse" role="status"></p>
  </header>
  <div id="alerts" data-region>
    ${typeof view === "string" && alert("The objects cannot be read", [view])}
    ${faults.length > 0 && alert("The last save was not loaded. This is the last good state.", faults)}
  </div>
  <main>
    <div class="column side">
      ${explainPanel(query, read?.whole, read?.survey.model)}
      ${region("reach", reachPanel)}
      ${region("findings", findingsPanel)}
      ${eventsPanel(journal.entries)}
    </div>
    <div class="column">${region("graph", graphPanel)}${region("inputs", inputsPanel)}</div>
  </main>
</body>
</html>`;
}

function alert(title: string, lines: readonly string[]): Html {
  return html`<div class="alert" role="alert"><h2>${title}</h2>${lines.map((line) => html`<p><code>${line}</code></p>`)}</div>`;
}
