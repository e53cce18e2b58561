/** Each input beside what it generated, and each object that a webhook or reconciler changed beside the change. */
import { html } from "hono/html";
import { describeObject, type KubeObject } from "../../../shared/cluster/object.ts";
import { describeOrigin } from "../../../shared/offline/input-error.ts";
import { printYaml } from "../../../shared/offline/yaml/print.ts";
import { mergePatchBetween } from "../../../shared/patch/merge-patch.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import { type Entry, entriesOf, homeOf } from "../../graph/graph.ts";
import { idsOn } from "../../graph/narrow.ts";
import { outputsOf } from "../../graph/survey.ts";
import { shownForm } from "./shown-form.ts";
import { empty, type Html, linkToEntry, MAX_LISTED, panel, rest, tag, type View } from "./view.ts";

interface Input {
  object: KubeObject;
  /** As it was written, if it has since been changed. */
  written?: KubeObject;
  outputs: KubeObject[];
  entry?: Entry;
}

/** So few are shown open. */
const FEW = 3;

export function inputsPanel(view: View): Html {
  const inputs = inputsOf(view);
  const items = inputs.slice(0, MAX_LISTED).map((input) => item(input, view, inputs.length <= FEW));
  return panel(
    "inputs",
    html`<h2>Inputs, and what they generate</h2>${tag("note", `${inputs.length}`)}`,
    items.length > 0 ? html`${items}${rest(inputs)}` : empty("No policy or route here."),
  );
}

/** Those that generate something come first. */
function inputsOf({ survey, part, whole, narrowing: { namespace, focus } }: View): Input[] {
  const outputs = outputsOf(survey);
  const entries = new Map(entriesOf(whole.cards).map((entry) => [entry.id, entry]));
  const ids = idsOn(part);
  const isShown = (object: KubeObject) => {
    if (object.kind === "Secret" || survey.generated.get(object)?.length) return false;
    if (ids.has(describeObject(object))) return !isPlace(object) || outputs.has(object);
    const home = homeOf({ kind: object.kind, ...object.metadata });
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

function item({ object, written, outputs, entry }: Input, { survey }: View, open: boolean): Html {
  const id = describeObject(object);
  const origin = survey.model.originOf(object);
  const shown = (each: KubeObject) => shownForm(each, survey.admissionPolicyKinds);
  const patch = (written && mergePatchBetween(shown(written), shown(object))) ?? {};
  const changed = Object.keys(patch).length > 0;
  const results = [
    ...outputs.map((output) => listing(`Generated: ${describeObject(output)}`, shown(output))),
    ...(changed ? [listing("Changed, as a merge patch", patch)] : []),
  ];
  const effect = outputs.length > 0 ? unique(outputs.map(({ kind }) => kind)).join(", ") : changed && "changed";
  return html`<details class="input" data-id="${id}" ${open && "open"}>
    <summary class="line-up">
      <span><span class="muted">${object.kind}</span> <b>${id.slice(object.kind.length + 1)}</b></span>
      ${effect && html`<span class="muted">→ ${effect}</span>`}
      ${entry?.marks.map((mark) => tag(mark))}
      ${origin && html`<code class="muted">${describeOrigin(origin)}</code>`}
    </summary>
    <div class="pair">
      <div>${listing(html`Input${entry && html` · <a href="${linkToEntry(entry)}">show in the graph</a>`}`, shown(written ?? object))}</div>
      <div>${results.length > 0 ? results : empty("It generates nothing of its own.")}</div>
    </div>
  </details>`;
}

function listing(caption: string | Html, content: object): Html {
  // The keys are every second piece.
  const pieces = printYaml(content).split(/(?<=^[ -]*)([\w./-]+)(?=:(?: |$))/m);
  const coloured = pieces.map((piece, index) => (index % 2 ? html`<span class="key">${piece}</span>` : piece));
  return html`<figure><figcaption>${caption}</figcaption><pre>${coloured}</pre></figure>`;
}
