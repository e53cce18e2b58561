import { expect } from "bun:test";
import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { type Case, casesOf, expectCase } from "../support/cases.ts";
import { readObjects } from "../support/harness.ts";
import type { Shop } from "./shop.ts";

export const CASES = casesOf("traffic-target");

/** These need the CRDs of v1alpha1, which take the place of the later ones. */
export const isFlat = ({ name }: Case) => name.startsWith("v1alpha1-");

/** The wanted objects, a sweep that writes nothing, and each listed request's verdict. */
export async function expectVerdicts(shop: Shop, testCase: Case): Promise<void> {
  await expectCase(shop, testCase, [AuthorizationPolicy]);
  const requests = readObjects(`${testCase.path}.requests.yaml`);
  expect(requests).not.toBeEmpty();
  for (const { allowed, ...request } of requests) {
    expect(await shop.reaches({ method: undefined, path: undefined, ...request }), JSON.stringify(request)).toBe(
      allowed,
    );
  }
}
