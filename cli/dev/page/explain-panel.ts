/** The form for `explain`, and its answer. The question is in the address, so each save answers it again. */
import { html } from "hono/html";
import { decide, describeDecision, type Explanation, type Step } from "../../../shared/analysis/explain.ts";
import type { Model } from "../../../shared/analysis/model.ts";
import { OUTSIDE, parseQuery } from "../../../shared/analysis/query.ts";
import { qualifiedName } from "../../../shared/cluster/object.ts";
import type { Graph } from "../../graph/graph.ts";
import type { Html } from "./view.ts";

export type Query = Record<string, string | undefined>;

export function explainPanel(query: Query, graph?: Graph, model?: Model): Html {
  const way = wayOf(query);
  const values: Query = isAsked(query) ? query : { port: "8080", method: "GET" };
  const field = (name: string, label: string, example: string, classes: string, list = "") =>
    html`<label class="${classes}">${label}<input name="${name}" value="${values[name]}" placeholder="${example}"
      list="${list}" autocomplete="off" spellcheck="false"></label>`;
  const choice = (value: string, label: string) =>
    html`<label><input type="radio" name="way" value="${value}" ${way === value && "checked"}>${label}</label>`;
  const accounts = graph?.cards.filter(({ role }) => role === "account").map(qualifiedName) ?? [];

  return html`<section class="panel" id="explain">
    <div class="heading"><h2>Explain a request</h2></div>
    <form action="/">
      ${["namespace", "focus"].map((name) => html`<input type="hidden" name="${name}" value="${query[name]}">`)}
      <div class="ways wide">${choice("mesh", "Inside the mesh")}${choice("url", "Through a gateway")}</div>
      ${field("from", "From", "namespace/account", "for-mesh", "accounts")}
      ${field("to", "To", "namespace/account", "for-mesh", "accounts")}
      ${field("port", "Port", "", "for-mesh short")}
      ${field("method", "Method", "", "short")}
      ${field("path", "Path", "/", "for-mesh")}
      ${field("url", "URL", "http://host/path", "for-url longer")}
      <details ${query.headers && "open"}><summary>Headers</summary>
        <textarea name="headers" rows="2" placeholder="Name: value" aria-label="Headers">${query.headers}</textarea>
      </details>
      <button>Explain</button>
    </form>
    <datalist id="accounts" data-region>${[...accounts, OUTSIDE].map((name) => html`<option value="${name}">`)}</datalist>
    <div aria-live="polite"><div id="answer" data-region>${model && answer(query, model)}</div></div>
  </section>`;
}

function isAsked({ way, from, to, url }: Query): boolean {
  return Boolean(way || from || to || url);
}

/** A link may leave `way` out. */
function wayOf({ way, url, from, to }: Query): string {
  if (way === "url" || way === "mesh") return way;
  return url && !from && !to ? "url" : "mesh";
}

function answer(query: Query, model: Model): Html | undefined {
  const { from, to, port, method, path, url, headers } = query;
  if (!isAsked(query)) return undefined;
  if (wayOf(query) === "url" && !url) return refusal("url: expected http://HOST/PATH or https://HOST/PATH");
  const fields = wayOf(query) === "url" ? { url } : { from, to, port, path };
  const question = parseQuery({ ...fields, method, headers: headers?.split(/\r?\n/) });
  if (!question.ok) return refusal(question.problem);
  const decision = decide(model, question.value);
  // A request from outside that is allowed has been asked for no credentials.
  return chain(describeDecision(model, question.value, decision), decision.byDefault || "url" in question.value);
}

function refusal(problem: string): Html {
  return html`<p class="verdict error" role="alert">${problem}</p>`;
}

/** An `allow` that any caller would get is not shown in green. */
function chain({ verdict, summary, request, steps, notes }: Explanation, unprotected = false): Html {
  return html`<div class="verdict ${verdict === "allow" && unprotected ? "unprotected" : verdict}"><strong>${verdict}</strong><p>${summary}</p>
      <code class="muted">${request}</code></div>
    <ol class="steps">${steps.map(step)}</ol>
    ${notes.map((note) => html`<p class="remark">${note}</p>`)}`;
}

function step({ stage, object, file, line, text, details }: Step): Html {
  // An open route's check is in a guarded neighbour's EnvoyFilter, whose card must not light up.
  return html`<li data-id="${stage === "route check" ? "" : object}">
    <h3>${stage}</h3>
    <p class="line-up">${object && html`<b>${object}</b>`}${file && html`<code class="muted">${file}:${line}</code>`}</p>
    <p>${text}</p>
    ${details.map((detail) => html`<p class="muted">${detail}</p>`)}
  </li>`;
}
