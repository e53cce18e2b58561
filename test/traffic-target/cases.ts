import { expect } from "bun:test";
import { objectKey } from "../../shared/cluster/object.ts";
import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { type Case, casesOf, expectCase } from "../support/cases.ts";
import { readObjects } from "../support/harness.ts";
import { closedFor, LABEL, type Shop } from "./shop.ts";

export const CASES = casesOf("traffic-target");

/** These need the CRDs of v1alpha1, which take the place of the later ones. */
export const isFlat = ({ name }: Case) => name.startsWith("v1alpha1-");

/** The cases list the targets' policies. Without default deny, each account that those select has a closing policy too. */
function closingPolicies({ wanted }: Case) {
  if (wanted.some(({ metadata }) => metadata.name === "smi.default-deny")) return [];
  const policies = wanted.flatMap(({ apiVersion, kind, metadata: { namespace }, spec }) => {
    const account = kind === "AuthorizationPolicy" && spec?.selector?.matchLabels[LABEL];
    const metadata = { namespace, name: `smi.closed-${account}`, ownerReferences: null };
    return account ? { apiVersion, kind, metadata, spec: { ...closedFor(account), rules: null } } : [];
  });
  return [...new Map(policies.map((policy) => [objectKey(policy), policy])).values()];
}

/** The wanted objects, a sweep that writes nothing, and each listed request's verdict. */
export async function expectVerdicts(shop: Shop, testCase: Case): Promise<void> {
  await expectCase(shop, { ...testCase, wanted: [...testCase.wanted, ...closingPolicies(testCase)] }, [
    AuthorizationPolicy,
  ]);
  const requests = readObjects(`${testCase.path}.requests.yaml`);
  expect(requests).not.toBeEmpty();
  for (const { allowed, ...request } of requests) {
    expect(await shop.reaches({ method: undefined, path: undefined, ...request }), JSON.stringify(request)).toBe(
      allowed,
    );
  }
}
