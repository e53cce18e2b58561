/** Puts each policy on the card of what it protects, and beneath it what was generated for it. */
import * as z from "zod";
import { gatewayByLabels } from "../../../functions/auth-policy/marks.ts";
import { AuthPolicy } from "../../../functions/auth-policy/policy/kind.ts";
import { POLICY_KINDS } from "../../../functions/override-policy/policy/kinds.ts";
import { RateLimitPolicy, Route } from "../../../functions/route/kinds.ts";
import { isManaged, policyNameOf } from "../../../functions/route/marks.ts";
import { destinationAccount } from "../../../functions/traffic-target/access/subjects.ts";
import { TrafficTarget } from "../../../functions/traffic-target/smi/kinds.ts";
import { readTarget, salvageDestination } from "../../../functions/traffic-target/smi/target.ts";
import { Namespace } from "../../../shared/cluster/core-kinds.ts";
import { describeObject, type KubeObject } from "../../../shared/cluster/object.ts";
import { append, unique } from "../../../shared/collections.ts";
import { AuthorizationPolicy } from "../../../shared/desired/authorization-policy.ts";
import { Gateway } from "../../../shared/gateway-api/kinds.ts";
import type { Model } from "../../access/model.ts";
import { type Card, idOf } from "../graph.ts";
import { outputsOf, type Survey } from "../survey.ts";
import { namedBy, type Places } from "./places.ts";
import { namedAs, type Sheet } from "./sheet.ts";

const withTarget = z.object({ targetRef: z.object({ kind: z.string(), name: z.string() }) });
const withSelectors = z.object({ resourceSelectors: z.array(z.object({ kind: z.string() })) });

/** The cards of the TrafficTargets' destinations, which must exist before grants are drawn. */
export function destinationsOf(model: Model, places: Places): Map<KubeObject, Card[]> {
  return new Map(
    model.ofKind(TrafficTarget).map((target) => {
      const { namespace = "" } = target.metadata;
      const destination = salvageDestination(target);
      const account = destination && destinationAccount(destination, namespace);
      return [target, account?.ok ? places.ofAccount(`${namespace}/${account.value}`) : []];
    }),
  );
}

export function drawPolicies(survey: Survey, sheet: Sheet, places: Places, targets: Map<KubeObject, Card[]>): void {
  const { model, generated } = survey;
  const outputs = outputsOf(survey);
  const selected = selectedCards(model, sheet, places);
  const addOutputs = (card: Card, input: KubeObject) => {
    for (const output of outputs.get(input) ?? []) sheet.row(card, output, { generated: true });
  };
  /** One that protects nothing here has a card to itself. */
  const place = (policy: KubeObject, cards: readonly Card[], uses?: string[]) => {
    if (cards.length === 0) addOutputs(sheet.card(namedAs(policy), "policy"), policy);
    for (const card of cards) {
      sheet.row(card, policy, { uses });
      addOutputs(card, policy);
    }
  };

  // A card's own outputs come first, where they cannot be taken for those of a policy above them.
  for (const route of model.ofKind(Route)) addOutputs(sheet.card(namedAs(route), "route"), route);
  for (const namespace of model.ofKind(Namespace).filter((each) => outputs.has(each))) {
    addOutputs(namespaceCard(sheet, namespace.metadata.name), namespace);
  }
  for (const [object, sources] of generated) {
    if (sources.length > 0) continue;
    for (const card of selected.get(object) ?? [nearestCard(sheet, object)])
      sheet.row(card, object, { generated: true });
  }

  for (const [target, cards] of targets) place(target, cards, routesUsedBy(target));
  for (const policy of model.ofKind(AuthPolicy)) {
    const target = withTarget.safeParse(policy.spec).data?.targetRef;
    const card = target && sheet.findCard({ ...target, namespace: policy.metadata.namespace });
    place(policy, card?.role === "gateway" || card?.role === "route" ? [card] : []);
  }
  const limited = limitedRoutes(model, sheet);
  for (const policy of model.ofKind(RateLimitPolicy)) place(policy, limited.get(policy) ?? []);
  for (const policy of model.ofKind(AuthorizationPolicy)) {
    if (!generated.has(policy)) place(policy, selected.get(policy) ?? []);
  }
  for (const policy of POLICY_KINDS.flatMap(model.ofKind)) {
    const kinds = withSelectors.safeParse(policy.spec).data?.resourceSelectors.map(({ kind }) => kind);
    sheet.card(namedAs(policy), "policy").detail = kinds && `on ${unique(kinds).join(", ")}`;
  }
  // The inputs of users' own functions.
  for (const input of outputs.keys()) if (!sheet.find(describeObject(input))) place(input, []);
}

/** Where each AuthorizationPolicy applies. One for a whole namespace is drawn once, on the namespace. */
function selectedCards(model: Model, sheet: Sheet, places: Places): Map<KubeObject, Card[]> {
  const cards = new Map<KubeObject, Card[]>();
  for (const [card, workloads] of places.workloads) {
    for (const { object } of workloads.flatMap((each) => model.enforcer(each).policies)) append(cards, object, card);
  }
  for (const { object, namespace, scope } of model.authorizer.policies) {
    if (!("labels" in scope) || Object.keys(scope.labels).length > 0) continue;
    const card = namespaceCard(sheet, namespace);
    if (namespace === model.settings.rootNamespace) card.detail = "applies to the whole mesh";
    cards.set(object, [card]);
  }
  return cards;
}

function limitedRoutes(model: Model, sheet: Sheet): Map<KubeObject, Card[]> {
  const cards = new Map<KubeObject, Card[]>();
  for (const route of model.ofKind(Route).filter(isManaged)) {
    const policy = model.find(RateLimitPolicy, route.metadata.namespace, policyNameOf(route) ?? "");
    if (policy) append(cards, policy, sheet.card(namedAs(route), "route"));
  }
  return cards;
}

/** For a generated object that names no single input: the gateway in its labels, or else its namespace. */
function nearestCard(sheet: Sheet, object: KubeObject): Card {
  const gateway = sheet.findCard(namedBy(Gateway.kind, gatewayByLabels(object)));
  const { namespace } = object.metadata;
  return (
    gateway ?? (namespace ? namespaceCard(sheet, namespace) : sheet.card({ kind: "Cluster", name: "" }, "outline"))
  );
}

function namespaceCard(sheet: Sheet, name: string): Card {
  return sheet.card({ kind: Namespace.kind, name }, "namespace");
}

function routesUsedBy(target: KubeObject): string[] {
  const read = readTarget(target);
  const { namespace } = target.metadata;
  return read.ok ? read.value.rules.map(({ kind, name }) => idOf({ kind, namespace, name })) : [];
}
