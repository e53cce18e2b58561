/** Takes each object of the files through the webhooks, as the API server would when they are applied. */
import { type Admission, type AdmissionInput, admit } from "../admission/admit.ts";
import { EVERY_KIND } from "../admission/handler.ts";
import { excludedNamespaces } from "../admission/matching.ts";
import type { MeshFunction } from "../app/function.ts";
import { Namespace } from "../cluster/core-kinds.ts";
import { isKind } from "../cluster/kind.ts";
import type { MemoryCluster } from "../cluster/memory/memory-cluster.ts";
import { describeObject, type KubeObject, objectKey } from "../cluster/object.ts";
import type { Runtime } from "../cluster/runtime.ts";
import type { Env } from "../runtime/settings.ts";
import type { Diagnostic } from "./diagnostic.ts";
import type { Item } from "./manifests/inventory.ts";

/** The reason given for an object that a policy refuses. A policy that is itself refused is invalid. */
export const DENIED = "Denied";

const NOT_SHOWN = "no policy was shown this object";
const GATE_HINT = "; --ungated lifts the webhook's selectors";

export interface AdmissionOptions {
  env?: Env;
  /** How the objects other than the webhooks' own policies are written. Default: `CREATE`. */
  operation?: "CREATE" | "UPDATE" | "DELETE";
  /** The objects before an `UPDATE`, by `objectKey`. An object that is not among them is created. By default each object is its own old one. */
  old?: ReadonlyMap<string, Item>;
  /** Also admits the objects that the webhook configurations' selectors would not send. */
  ungated?: boolean;
  onTrace?(object: KubeObject, lines: readonly string[]): void;
}

export interface Admitted {
  /** What the cluster holds afterwards. */
  stored: KubeObject[];
  /** The keys of the objects that were refused, and so never stored. */
  leftOut: Set<string>;
  diagnostics: Diagnostic[];
}

/** `stage` is the runtime's cluster, and must be empty: the webhooks read their policies and references from it. */
export async function admitAll(
  given: readonly MeshFunction[],
  runtime: Runtime,
  stage: MemoryCluster,
  items: ReadonlyMap<string, Item>,
  options: AdmissionOptions,
): Promise<Admitted> {
  const { env = process.env, ungated, onTrace } = options;
  const admitting = { excludedNamespaces: excludedNamespaces(env, runtime.settings), ungated, trace: !!onTrace };
  const outcome: Admitted = { stored: [], leftOut: new Set(), diagnostics: [] };
  const functions = await Promise.all(given.map((each) => narrowIfIdle(each, items)));
  const policyKinds = functions.flatMap(({ webhook }) => webhook?.policyKinds ?? []);
  const readKinds = [Namespace, ...functions.flatMap(({ webhook }) => webhook?.reads ?? [])];
  const isPolicy = ({ object }: Item) => policyKinds.some((kind) => isKind(object, kind));
  const policies = [...items.values()].filter(isPolicy);

  async function write(item: Item, request: AdmissionInput): Promise<KubeObject | undefined> {
    const { namespace } = item.object.metadata;
    const namespaceLabels = namespace ? (await stage.get(Namespace, { name: namespace }))?.metadata.labels : undefined;
    const admission = await admit(functions, runtime, { ...request, namespaceLabels }, admitting);
    if (admission.trace.length > 0) onTrace?.(item.object, admission.trace);
    else if (policies.length > 0 && !isPolicy(item))
      onTrace?.(item.object, [ungated ? NOT_SHOWN : NOT_SHOWN + GATE_HINT]);
    outcome.diagnostics.push(...listDiagnostics(admission, item, isPolicy(item) ? "InvalidPolicy" : DENIED));

    const stored = findStoredObject(request, admission);
    if (stored) outcome.stored.push(stored);
    else if (!admission.allowed) outcome.leftOut.add(objectKey(item.object));
    return stored;
  }

  const isNamespace = ({ object }: Item) => isKind(object, Namespace);
  const others = [...items.values()].filter((item) => !isPolicy(item));
  const rules = functions.flatMap(({ webhook }) => webhook?.registrations ?? []).flatMap((entry) => entry.rules);
  const reviewedKinds = new Set(rules.map(({ kind }) => kind.kind));
  const isReviewed = ({ kind }: Item) =>
    policies.length > 0 || reviewedKinds.has(EVERY_KIND.kind) || reviewedKinds.has(kind.kind);
  if (policies.length > 0 || others.some(isReviewed)) stage.load(others.map(({ object }) => object));

  for (const policy of policies) {
    const stored = await write(policy, { object: policy.object });
    if (stored) stage.load([stored]);
  }
  // A label that a policy puts on a Namespace can decide whether the objects in it are sent.
  for (const item of [...others.filter(isNamespace), ...others.filter((other) => !isNamespace(other))]) {
    const request = buildRequest(item.object, options);
    if (!isReviewed(item) && request.operation !== "DELETE") {
      outcome.stored.push(item.object);
      continue;
    }
    const stored = await write(item, request);
    // References find what the cluster would hold by now: the mutated object, and never one that was refused.
    const kind = readKinds.find((candidate) => isKind(item.object, candidate));
    if (!kind || stored === item.object) continue;
    const held = stored ?? request.oldObject;
    if (held) stage.load([held]);
    else await stage.delete(kind, item.object.metadata);
  }
  return outcome;
}

/** A webhook that narrows its entries to its policies is sent next to nothing while it has none, here as in a cluster. */
async function narrowIfIdle(served: MeshFunction, items: ReadonlyMap<string, Item>): Promise<MeshFunction> {
  const { webhook } = served;
  const narrow = webhook?.narrow;
  const isPolicy = ({ object }: Item) => webhook?.policyKinds.some((kind) => isKind(object, kind));
  if (!narrow || [...items.values()].some(isPolicy)) return served;
  const narrowed = await Promise.all(webhook.registrations.map((entry) => narrow(entry, [])));
  return { ...served, webhook: { ...webhook, registrations: narrowed.flat() } };
}

function buildRequest(object: KubeObject, { operation, old }: AdmissionOptions): AdmissionInput {
  if (operation === "DELETE") return { operation, object, oldObject: object };
  const oldObject = old ? old.get(objectKey(object))?.object : object;
  return operation === "UPDATE" && oldObject ? { operation, object, oldObject } : { object };
}

function findStoredObject({ operation, object }: AdmissionInput, admission: Admission): KubeObject | undefined {
  if (operation === "DELETE") return admission.allowed ? undefined : object;
  return admission.allowed ? admission.object : undefined;
}

function* listDiagnostics(admission: Admission, { object, origin }: Item, refusal: string): Generator<Diagnostic> {
  const about = { origin, subject: describeObject(object) };
  for (const message of admission.warnings) yield { ...about, severity: "warning", reason: "Admission", message };
  for (const name of admission.gated) {
    const message = `a policy of ${name} matches, but the webhook's selectors do not send it this object; --ungated shows what the policy would do`;
    yield { ...about, severity: "warning", reason: "Gated", message };
  }
  if (admission.allowed) return;
  const { webhook, message } = admission.denial;
  yield { ...about, severity: "error", reason: refusal, message: `denied by ${webhook}: ${message}` };
}
