/** The form for `explain`, and its answer. The question is in the address, so each save answers it again. */
import { isIP } from "node:net";
import { html } from "hono/html";
import { decideWithDetours, describeDecision, type Explanation, type Step } from "../../../shared/analysis/explain.ts";
import type { Model } from "../../../shared/analysis/model.ts";
import { OUTSIDE, parseQuery } from "../../../shared/analysis/query.ts";
import { isKnownDestination } from "../../../shared/analysis/reach/targets.ts";
import { isKind } from "../../../shared/cluster/kind.ts";
import { describeObject, qualifiedName } from "../../../shared/cluster/object.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import type { Graph } from "../../graph/graph.ts";
import { explainUnknownName, listAccounts } from "../../names.ts";
import type { Html } from "./view.ts";

export type Query = Record<string, string | undefined>;

export function explainPanel(typed: Query, graph?: Graph, model?: Model): Html {
  // A name that is pasted often brings a space with it.
  const query = Object.fromEntries(Object.entries(typed).map(([name, value]) => [name, value?.trim()]));
  const way = chooseForm(query);
  const values: Query = isAsked(query) ? query : { port: "8080", method: "GET" };
  const field = (name: string, label: string, example: string, classes: string, list = "") =>
    html`<label class="${classes}">${label}<input name="${name}" value="${values[name]}" placeholder="${example}"
      list="${list}" autocomplete="off" spellcheck="false"></label>`;
  const choice = (value: string, label: string) =>
    html`<label><input type="radio" name="way" value="${value}" ${way === value && "checked"}>${label}</label>`;
  const drawn = graph?.cards.filter(({ role }) => role === "account").map(qualifiedName) ?? [];
  const accounts = unique([...drawn, ...(model ? listAccounts(model) : [])]).sort();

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
    <div aria-live="polite"><div id="answer" data-region>${model && answer(query, model, accounts)}</div></div>
  </section>`;
}

function isAsked({ way, from, to, url }: Query): boolean {
  return Boolean(way || from || to || url);
}

/** A link may leave `way` out. */
function chooseForm({ way, url, from, to }: Query): string {
  if (way === "url" || way === "mesh") return way;
  return url && !from && !to ? "url" : "mesh";
}

function answer(query: Query, model: Model, accounts: readonly string[]): Html | undefined {
  const { from, to, port, method, path, url, headers } = query;
  if (!isAsked(query)) return undefined;
  if (chooseForm(query) === "url" && !url) return refusal("url: expected http://HOST/PATH or https://HOST/PATH");
  const fields = chooseForm(query) === "url" ? { url } : { from, to, port, path };
  const question = parseQuery({ ...fields, method, headers: headers?.split(/\r?\n/) });
  if (!question.ok) return refusal(question.problem);
  const isKnown = (name: string) => accounts.includes(name) || isKnownDestination(model, name);
  if ("to" in question.value && !isIP(question.value.to) && !isKnown(question.value.to)) {
    return refusal(`to: ${explainUnknownName(model, question.value.to, accounts)}`);
  }
  // A caller need not be in the files, so an unknown one gets its verdict, with a warning.
  const isUnknown =
    "from" in question.value && from !== undefined && from !== OUTSIDE && !from.includes(":") && !isKnown(from);
  const warning = isUnknown && html`<p class="verdict warning">from: ${explainUnknownName(model, from, accounts)}</p>`;
  const decision = decideWithDetours(model, question.value);
  const explanation = describeDecision(model, question.value, decision);
  const steps = explanation.steps.flatMap((each) => [each, ...listUsedObjects(model, each)]);
  // A request from outside that is allowed has been asked for no credentials.
  return html`${warning}${chain({ ...explanation, steps }, decision.byDefault || "url" in question.value)}`;
}

/** What a TrafficTarget grants is written in its route groups, so those are what must be edited. */
function listUsedObjects(model: Model, { stage, object: name }: Step): Step[] {
  const find = (wanted: string | undefined) => model.objects.find((each) => describeObject(each) === wanted);
  const policy = stage === "policy" ? find(name) : undefined;
  const references = policy && model.inputKinds.find(({ kind }) => isKind(policy, kind))?.uses?.(policy);
  const used = (references ?? []).flatMap(
    ({ kind, name }) => find(`${kind} ${policy?.metadata.namespace}/${name}`) ?? [],
  );
  return unique(used).map((object) => ({
    stage: "which uses",
    object: describeObject(object),
    ...model.originOf(object),
    text: "",
    details: [],
  }));
}

function refusal(problem: string): Html {
  return html`<p class="verdict error" role="alert">${problem}</p>`;
}

/** An `allow` that any caller would get is not shown in green. */
function chain({ verdict, summary, request, steps, notes, assumptions }: Explanation, unprotected = false): Html {
  return html`<div class="verdict ${verdict === "allow" && unprotected ? "unprotected" : verdict}"><strong>${verdict}</strong><p>${summary}</p>
      <code class="muted">${request}</code></div>
    <ol class="steps">${steps.map(step)}</ol>
    ${notes.map((note) => html`<p class="remark">${note}</p>`)}
    ${assumptions.length > 0 && html`<p class="remark">This assumes that ${assumptions.join("; that ")}.</p>`}`;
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
