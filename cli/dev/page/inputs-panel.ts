/** Each input beside what it generated, and each object that a webhook or reconciler changed beside the change. */
import { html } from "hono/html";
import { isKind } from "../../../shared/cluster/kind.ts";
import { describeObject, type KubeObject } from "../../../shared/cluster/object.ts";
import { describeOrigin } from "../../../shared/offline/input-error.ts";
import { portable } from "../../../shared/offline/portable.ts";
import { printYaml } from "../../../shared/offline/yaml/print.ts";
import { cloneJson } from "../../../shared/patch/json.ts";
import { mergePatchBetween } from "../../../shared/patch/merge-patch.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import { summarizeNames } from "../../../shared/runtime/parse.ts";
import { type Entry, findHome, listEntries } from "../../graph/graph.ts";
import { idsOn } from "../../graph/narrow.ts";
import { indexOutputs, type Survey } from "../../graph/survey.ts";
import { empty, type Html, linkToEntry, MAX_LISTED, panel, rest, tag, type View } from "./view.ts";

interface Input {
  object: KubeObject;
  /** As it was written, if it has since been changed. */
  written?: KubeObject;
  outputs: KubeObject[];
  entry?: Entry;
}

/** Up to this many inputs are shown open. */
const FEW = 3;

export function inputsPanel(view: View): Html {
  const inputs = listInputs(view);
  const items = inputs.slice(0, MAX_LISTED).map((input) => item(input, view, inputs.length <= FEW));
  return panel(
    "inputs",
    html`<h2>Inputs, and what they generate</h2>${tag("note", `${inputs.length}`)}`,
    items.length > 0 ? html`${items}${rest(inputs)}` : empty("No policy or route here."),
  );
}

/** The inputs that generate something come first. */
function listInputs({ survey, part, whole, narrowing: { namespace, focus } }: View): Input[] {
  const outputs = indexOutputs(survey);
  const entries = new Map(listEntries(whole.cards).map((entry) => [entry.id, entry]));
  const ids = idsOn(part);
  const isShown = (object: KubeObject) => {
    if (object.kind === "Secret" || survey.generated.get(object)?.length) return false;
    if (ids.has(describeObject(object))) return !isPlace(object) || outputs.has(object);
    const home = findHome({ kind: object.kind, ...object.metadata });
    return survey.written.has(object) && !focus && (!namespace || home === namespace);
  };
  // A card stands for these, but they are nobody's input.
  const isPlace = (object: KubeObject) =>
    object.apiVersion === "v1" && !survey.written.has(object) && !entries.get(describeObject(object))?.marks.length;
  return [...survey.model.objects, ...survey.refused]
    .filter(isShown)
    .map((object) => ({
      object,
      written: survey.written.get(object),
      outputs: outputs.get(object) ?? [],
      entry: entries.get(describeObject(object)),
    }))
    .sort((a, b) => Math.sign(b.outputs.length) - Math.sign(a.outputs.length));
}

function item({ object, written, outputs, entry }: Input, { survey, redact }: View, open: boolean): Html {
  const id = describeObject(object);
  const origin = survey.model.originOf(object);
  const shown = (each: KubeObject) => withoutBookkeeping(redact(each));
  const edits = listEdits(survey, id);
  const edited = unique(edits.flatMap(({ target }) => (target === id ? [] : target)));
  const patch = (written && mergePatchBetween(shown(written), shown(object))) ?? {};
  const changed = Object.keys(patch).length > 0;
  // All that the webhook does to one of its own policies is to fill in defaults.
  const isAdmissionPolicy = survey.admissionPolicyKinds.some((kind) => isKind(object, kind));
  const results = [
    ...(edits.length > 0 ? [html`<ul class="changes">${edits.map((edit) => editItem(edit, id))}</ul>`] : []),
    ...outputs.map((output) => listing(`Generated: ${describeObject(output)}`, shown(output))),
    ...(changed ? [listing(`${isAdmissionPolicy ? "Its defaults" : "Changed"}, as a merge patch`, patch)] : []),
  ];
  const effects = [
    ...unique(outputs.map(({ kind }) => kind)),
    ...(edited.length > 0 ? [`changes ${summarizeNames(edited)}`] : []),
    ...(changed && !isAdmissionPolicy ? ["changed"] : []),
  ];
  const effect = effects.join(", ");
  return html`<details class="input" data-id="${id}" ${open && "open"}>
    <summary class="line-up">
      <span><span class="muted">${object.kind}</span> <b>${id.slice(object.kind.length + 1)}</b></span>
      ${effect && html`<span class="muted">→ ${effect}</span>`}
      ${entry?.marks.map((mark) => tag(mark))}
      ${origin && html`<code class="muted">${describeOrigin(origin)}</code>`}
    </summary>
    <div class="pair">
      <div>${listing(html`Input${entry && html` · <a href="${linkToEntry(entry)}">show in the graph</a>`}`, shown(written ?? object))}</div>
      <div>${results.length > 0 ? results : empty("It generates and changes nothing here.")}</div>
    </div>
  </details>`;
}

/** One change that a rule of a policy made to an object. */
interface Edit {
  target: string;
  rule: string;
  change: string;
}

/** Lists the changes that this object got, and those that it made as a policy. */
function listEdits({ traces = new Map() }: Survey, id: string): Edit[] {
  return [...traces].flatMap(([target, lines]) =>
    lines.flatMap((line: string) => {
      const [, rule = "", change = ""] = /^(.*?): (.*)$/s.exec(line) ?? [];
      const isByIt = rule.startsWith(id) && !/^[\w.-]/.test(rule.slice(id.length));
      return target === id || isByIt ? { target, rule, change } : [];
    }),
  );
}

function editItem({ target, rule, change }: Edit, id: string): Html {
  return html`<li><b>${target === id ? rule : target}</b> <code>${change}</code></li>`;
}

/** The webhook writes `renderedCue` into every policy that has a template, which is no change that a user asked for. */
function withoutBookkeeping(object: KubeObject): KubeObject {
  const [plain = object] = portable([object], []);
  const spec = JSON.parse(
    JSON.stringify(plain.spec ?? null, (key, value) => (key === "renderedCue" ? undefined : value)),
  );
  return cloneJson({ ...plain, spec: spec ?? undefined, status: undefined });
}

function listing(caption: string | Html, content: object): Html {
  // The keys are every second piece.
  const pieces = printYaml(content).split(/(?<=^[ -]*)([\w./-]+)(?=:(?: |$))/m);
  const coloured = pieces.map((piece, index) => (index % 2 ? html`<span class="key">${piece}</span>` : piece));
  return html`<figure><figcaption>${caption}</figcaption><pre>${coloured}</pre></figure>`;
}
