/** The name under which Authorino finds a policy's AuthConfig when its hostname does not lead there. */

import { sha256 } from "../../../shared/cluster/generated-names.ts";
import { type KubeObject, qualifiedName } from "../../../shared/cluster/object.ts";
import { readinessOf } from "../../../shared/mesh/authorino/auth-config.ts";
import { KEY_PREFIX } from "../../../shared/mesh/authorino/route-keys.ts";
import { ANY_HOST } from "../../../shared/mesh/routing/hostnames.ts";
import { sourceByOwner } from "../marks.ts";
import type { Policy } from "../policy/read.ts";
import type { Stored } from "../stored.ts";

/** The UID keeps other tenants from guessing the key and listing it first. A policy in a file has none that lasts. */
export function keyOf({ key, object: { metadata } }: Policy): string {
  const salt = metadata.creationTimestamp ? metadata.uid : "";
  return KEY_PREFIX + sha256(`${key}/${salt}`).slice(0, 32);
}

/** Why someone else's AuthConfig might answer for the key. `listing` gives all that list a name. */
export function keyObstacle(
  policy: Policy,
  listing: (name: string) => readonly KubeObject[],
  stored: Stored,
): string | undefined {
  const key = keyOf(policy);
  const squatter = listing(key).find((config) => sourceByOwner(config) !== policy.source);
  if (squatter) return `Delete AuthConfig ${qualifiedName(squatter.metadata)}, which lists this policy's lookup key`;

  // One that we write denies the keys that fall to it.
  const catchAll = listing(ANY_HOST).find((config) => !sourceByOwner(config) || stored.unmanaged.includes(config));
  const isLinked = readinessOf(stored.configOf(policy.source)).linked.has(key) || stored.isKeyInUse(key);
  if (!catchAll || isLinked) return undefined;
  const rival = qualifiedName(catchAll.metadata);
  return `AuthConfig ${rival} answers for any name, so this lasts until Authorino has linked this policy's lookup key`;
}
