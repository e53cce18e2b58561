import { webhookBuilder } from "../../shared/admission/builder.ts";
import { EVERY_KIND, type Predicate } from "../../shared/admission/handler.ts";
import type { ReviewContext, ReviewedObject } from "../../shared/admission/request.ts";
import type { Webhook } from "../../shared/admission/webhook.ts";
import { Pod } from "../../shared/cluster/core-kinds.ts";
import type { Runtime } from "../../shared/cluster/runtime.ts";
import { ENTRIES, narrowToPolicies } from "./narrow.ts";
import type { Outbound } from "./outbound/outbound.ts";
import { isPolicy, POLICY_KINDS } from "./policy/kinds.ts";
import { OPTED_IN } from "./policy/opt-in.ts";
import { createKindFinder } from "./policy/served-kinds.ts";
import type { PolicyStores } from "./policy/store.ts";
import { override, overrideAgain } from "./review/override.ts";
import { changesSpec, checkPolicy, completePolicy } from "./review/own-policies.ts";
import { requireWithinSize } from "./review/policy-size.ts";
import type { Session } from "./review/runner.ts";
import { POD_SUBRESOURCES, SCALABLE_KINDS, validateScale } from "./review/subresources.ts";
import { validate } from "./review/validate.ts";
import type { Services } from "./rules/context.ts";
import type { OverrideSettings } from "./settings.ts";

interface Parts extends Services {
  runtime: Runtime;
  settings: OverrideSettings;
  stores: PolicyStores;
  outbound: Outbound;
}

export function policyWebhook({ runtime, settings, stores, outbound, cue, tokens }: Parts): Webhook {
  const { annotate, optIn, readable } = settings;
  const startSession = (review: ReviewContext): Session => ({
    review,
    tokens,
    cue,
    preview: runtime.offline && review.uid === undefined,
    steps: 0,
  });

  // No policy applies to a policy, so that a bad one can always be mended or deleted.
  const isGoverned: Predicate = (object) => !isPolicy(object);
  // A reconciler would undo an override of what it writes, and the two would take turns for ever.
  const ownAccounts = `system:serviceaccount:${runtime.settings.namespace}:`;
  const isOverridable: Predicate = (object, { user }) => !isPolicy(object) && !user.username.startsWith(ownAccounts);
  const findKind = createKindFinder(runtime);
  const objectSelector = optIn ? OPTED_IN : undefined;

  async function readOverrides({ signal }: ReviewContext) {
    const [cluster, namespaced] = await Promise.all([stores.cluster.read(signal), stores.namespaced.read(signal)]);
    return { cluster, namespaced, annotate };
  }
  const runValidations = (which: "enforced" | "optIn") => async (object: ReviewedObject, review: ReviewContext) =>
    validate(object, (await stores.validating.read(review.signal))[which], startSession(review));

  async function admitPolicy(policy: ReviewedObject, review: ReviewContext): Promise<void> {
    const { namespace, name } = review;
    const all = namespace ? (await stores.namespaced.read(review.signal)).all : [];
    const others = all.filter((other) => other.namespace === namespace && other.name !== name);
    requireWithinSize(
      policy,
      others.map(({ stored }) => stored),
      review,
    );
    await checkPolicy(policy, { readable, outbound, findKind }, startSession(review));
  }

  const anyKind = { kinds: [EVERY_KIND] };
  const anyWrite = { ...anyKind, operations: ["CREATE", "UPDATE", "DELETE"], when: isGoverned } as const;
  const subresourceUpdate = { operations: ["UPDATE"], entry: ENTRIES.validations } as const;
  const changedPolicies = { kinds: POLICY_KINDS, when: changesSpec, entry: ENTRIES.policies };
  // A review that names no entry has only just been through the first run.
  const isReinvocable: Predicate = (object, review) => review.entry !== undefined && isOverridable(object, review);

  const builder = POD_SUBRESOURCES.reduce(
    (partial, subresource) =>
      partial.validate({ ...subresourceUpdate, kinds: [Pod], subresource }, runValidations("enforced")),
    webhookBuilder().validate({ ...anyWrite, entry: ENTRIES.validations }, runValidations("enforced")),
  );
  return (
    builder
      .validate({ ...subresourceUpdate, ...anyKind, subresource: "scale" }, async (scale, review) => {
        const { enforced } = await stores.validating.read(review.signal);
        await validateScale(scale, enforced, { readable, findKind }, startSession(review));
      })
      .validate({ ...anyWrite, entry: ENTRIES.optInValidations }, runValidations("optIn"))
      .rewrite({ ...anyKind, when: isOverridable, entry: ENTRIES.overrides }, async (object, review) =>
        override(object, await readOverrides(review), startSession(review)),
      )
      .rewrite({ ...anyKind, when: isReinvocable, entry: ENTRIES.overridesAgain }, async (object, review) =>
        overrideAgain(object, await readOverrides(review), startSession(review)),
      )
      .mutate(changedPolicies, (policy, review) => completePolicy(policy, readable, review))
      .validate(changedPolicies, admitPolicy)
      .register({ name: ENTRIES.validations })
      .register({ name: ENTRIES.optInValidations, objectSelector: OPTED_IN })
      .register({ name: ENTRIES.overrides, objectSelector })
      // A review does not say whether it is a reinvocation, so the run that may be repeated has an entry of its own.
      .register({ name: ENTRIES.overridesAgain, objectSelector, reinvocationPolicy: "IfNeeded" })
      .register({ name: ENTRIES.policies })
      .narrow(narrowToPolicies(settings, findKind))
      .policies(...POLICY_KINDS)
      .reads(...new Set([...readable, ...SCALABLE_KINDS]))
      .build()
  );
}
