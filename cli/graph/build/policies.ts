/** Puts each policy on the card of what it protects, and beneath it what was generated for it. */

import * as z from "zod";
import { listAuthenticationPolicies } from "../../../shared/analysis/check/enforcement.ts";
import { listPatchedGateways } from "../../../shared/analysis/hops/gateway.ts";
import type { Model } from "../../../shared/analysis/model.ts";
import { Namespace } from "../../../shared/cluster/core-kinds.ts";
import { isKind } from "../../../shared/cluster/kind.ts";
import { describeObject, type KubeObject } from "../../../shared/cluster/object.ts";
import { AuthorizationPolicy } from "../../../shared/desired/authorization-policy.ts";
import { EnvoyFilter } from "../../../shared/desired/envoy-filter.ts";
import { PeerAuthentication, RequestAuthentication } from "../../../shared/mesh/istio/kinds.ts";
import { readLimitPatches } from "../../../shared/mesh/istio/limit-patches.ts";
import { readRoutePatches } from "../../../shared/mesh/istio/route-patches.ts";
import { indexByScope } from "../../../shared/mesh/istio/scope.ts";
import { AuthPolicy, RateLimitPolicy } from "../../../shared/mesh/kuadrant/kinds.ts";
import { ROUTE_ANNOTATION, readSources } from "../../../shared/mesh/kuadrant/sources.ts";
import type { LocalReference } from "../../../shared/reconcile/reconciler.ts";
import { append, unique } from "../../../shared/runtime/collections.ts";
import { type Card, identifyNamed } from "../graph.ts";
import { indexOutputs, type Survey } from "../survey.ts";
import { ACCOUNT, type Places } from "./places.ts";
import { namedAs, type Sheet } from "./sheet.ts";

const withSection = z.object({ targetRef: z.object({ sectionName: z.string().optional() }) });
const withSelectors = z.object({ resourceSelectors: z.array(z.object({ kind: z.string() })) });

/** The cards of what each input protects. An account's card must exist before the grants to it are drawn. */
export function findTargetCards(model: Model, sheet: Sheet, places: Places): Map<KubeObject, Card[]> {
  const cardsFor = ({ kind, name }: LocalReference, namespace = ""): Card[] => {
    if (kind === ACCOUNT) return places.ofAccount(`${namespace}/${name}`);
    const card = sheet.findCard({ kind, namespace, name });
    return card?.role === "gateway" || card?.role === "route" ? [card] : [];
  };
  const cards = new Map<KubeObject, Card[]>();
  for (const { kind, targets } of model.inputKinds) {
    if (!targets) continue;
    for (const input of model.ofKind(kind)) {
      cards.set(
        input,
        targets(input).flatMap((target) => cardsFor(target, input.metadata.namespace)),
      );
    }
  }
  return cards;
}

export function drawPolicies(survey: Survey, sheet: Sheet, places: Places, targets: Map<KubeObject, Card[]>): void {
  const { model, generated } = survey;
  const outputs = indexOutputs(survey);
  const selected = selectedCards(model, sheet, places);
  const addOutputs = (card: Card, input: KubeObject) => {
    for (const output of outputs.get(input) ?? []) sheet.row(card, output, { generated: true });
  };
  /** One that protects nothing here has a card to itself. */
  const place = (policy: KubeObject, cards: readonly Card[], uses?: string[]) => {
    if (cards.length === 0) addOutputs(sheet.card(namedAs(policy), "policy"), policy);
    const section = withSection.safeParse(policy.spec).data?.targetRef.sectionName;
    for (const card of cards) {
      const { notes } = sheet.row(card, policy, { uses });
      if (section) notes.push(`It applies to the ${card.role === "gateway" ? "listener" : "rule"} ${section}.`);
      addOutputs(card, policy);
    }
  };

  // A card's own outputs come first, where they cannot be taken for those of a policy above them.
  const inputs = model.inputKinds.flatMap(({ kind, uses }) =>
    model.ofKind(kind).map((input) => {
      const { namespace } = input.metadata;
      const used = (uses?.(input) ?? []).map(({ kind, name }) => identifyNamed({ kind, namespace, name }));
      return { input, used, card: sheet.findCard(namedAs(input)) };
    }),
  );
  const usersById = new Map<string, Card[]>();
  for (const { input, used, card } of inputs) {
    if (isKind(input, Namespace) && outputs.has(input)) addOutputs(sheet.namespace(input.metadata.name), input);
    if (card?.role !== "route") continue;
    addOutputs(card, input);
    for (const id of used) append(usersById, id, card);
  }
  for (const [object, sources] of generated) {
    // The patch of an open route only says that it has no policy, which its card shows already.
    if (sources.length > 0 || readRoutePatches(object).length > 0) continue;
    for (const card of selected.get(object) ?? [nearestCard(model, sheet, object)])
      sheet.row(card, object, { generated: true });
  }

  for (const { input, used, card } of inputs) {
    if (card?.role === "route" || isKind(input, Namespace)) continue;
    place(input, targets.get(input) ?? usersById.get(describeObject(input)) ?? [], used);
  }
  for (const policy of [AuthorizationPolicy, PeerAuthentication, RequestAuthentication].flatMap(model.ofKind)) {
    if (!generated.has(policy)) place(policy, selected.get(policy) ?? []);
  }
  for (const policy of survey.admissionPolicyKinds.flatMap(model.ofKind)) {
    const kinds = withSelectors.safeParse(policy.spec).data?.resourceSelectors.map(({ kind }) => kind);
    sheet.card(namedAs(policy), "policy").detail = kinds && `on ${unique(kinds).join(", ")}`;
  }
  noteContributors(model, sheet);
  // The inputs of users' own functions.
  for (const input of outputs.keys()) if (!sheet.find(describeObject(input))) place(input, []);
}

/** Where each of Istio's policies applies. One for a whole namespace is drawn once, on the namespace. */
function selectedCards(model: Model, sheet: Sheet, places: Places): Map<KubeObject, Card[]> {
  const authentication = listAuthenticationPolicies(model);
  const findAuthentication = indexByScope(authentication, model.mesh.rootNamespace);
  const cards = new Map<KubeObject, Card[]>();
  for (const [card, workloads] of places.workloads) {
    const policies = [...places.listPolicies(card), ...workloads.flatMap((pod) => findAuthentication(pod))];
    for (const { object } of policies) append(cards, object, card);
  }
  for (const { object, namespace, scope } of [...model.policies.all, ...authentication]) {
    if (!("labels" in scope) || Object.keys(scope.labels).length > 0) continue;
    const card = sheet.namespace(namespace);
    if (namespace === model.mesh.rootNamespace) card.detail = "applies to the whole mesh";
    cards.set(object, [card]);
  }
  return cards;
}

/** For a generated object that names no single input: the gateway that it patches, or else its namespace. */
function nearestCard(model: Model, sheet: Sheet, object: KubeObject): Card {
  const [gateway] = isKind(object, EnvoyFilter) ? listPatchedGateways(model, object) : [];
  if (gateway) return sheet.card(namedAs(gateway.object), "gateway");
  const { namespace } = object.metadata;
  return namespace ? sheet.namespace(namespace) : sheet.card({ kind: "Cluster", name: "" }, "outline");
}

/** A v1 policy may be in force on a route from its Gateway, or merged with others, which no row on the route shows. */
function noteContributors(model: Model, sheet: Sheet): void {
  for (const filter of model.ofKind(EnvoyFilter).filter(model.isGenerated)) {
    const kind = readLimitPatches(filter).length > 0 ? RateLimitPolicy : AuthPolicy;
    const policies = readSources(filter).flatMap(({ namespace, name }) => model.find(kind, namespace, name) ?? []);
    const names = policies.filter(({ apiVersion }) => apiVersion === "kuadrant.io/v1").map(describeObject);
    const notes = sheet.find(filter.metadata.annotations?.[ROUTE_ANNOTATION] ?? "")?.notes;
    const note = `In force: ${names.join(", ")}.`;
    if (names.length > 0 && !notes?.includes(note)) notes?.push(note);
  }
}
