import { webhookBuilder } from "../../shared/admission/builder.ts";
import { EVERY_KIND, type Predicate } from "../../shared/admission/handler.ts";
import type { ReviewContext } from "../../shared/admission/request.ts";
import type { Webhook } from "../../shared/admission/webhook.ts";
import type { Runtime } from "../../shared/cluster/runtime.ts";
import type { Outbound } from "./outbound/outbound.ts";
import { isPolicy, POLICY_KINDS } from "./policy/kinds.ts";
import type { PolicyStores } from "./policy/store.ts";
import { override } from "./review/override.ts";
import { changesSpec, checkPolicy, completePolicy } from "./review/own-policies.ts";
import type { Session } from "./review/runner.ts";
import { validate } from "./review/validate.ts";
import type { Services } from "./rules/context.ts";
import type { OverrideSettings } from "./settings.ts";

const OPTED_IN = { matchLabels: { "kinitiras.kcloudlabs.io/webhook": "enabled" } };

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
  const changedPolicies = { kinds: POLICY_KINDS, when: changesSpec };

  return webhookBuilder()
    .rewrite({ kinds: [EVERY_KIND], when: isOverridable }, async (object, review) => {
      const { signal } = review;
      const [cluster, namespaced] = await Promise.all([stores.cluster.read(signal), stores.namespaced.read(signal)]);
      return override(object, { cluster, namespaced, annotate }, startSession(review));
    })
    .validate(
      { kinds: [EVERY_KIND], operations: ["CREATE", "UPDATE", "DELETE"], when: isGoverned },
      async (object, review) => validate(object, await stores.validating.read(review.signal), startSession(review)),
    )
    .mutate(changedPolicies, (policy, review) => completePolicy(policy, readable, review))
    .validate(changedPolicies, (policy, review) => checkPolicy(policy, readable, outbound, startSession(review)))
    .register({ name: "objects", kinds: [EVERY_KIND], objectSelector: optIn ? OPTED_IN : undefined })
    .register({ name: "policies", kinds: POLICY_KINDS })
    .policies(...POLICY_KINDS)
    .reads(...readable)
    .build();
}
