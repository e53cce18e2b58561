/**
 * Keeps other people's objects from costing a pass over the cluster, or taking memory. An event shows only the new state
 * of an object, so when an edit makes one harmless, it is the next sweep that notices.
 */

import { type KubeObject, withoutContent } from "../../shared/cluster/object.ts";
import { listConfigHosts } from "../../shared/mesh/authorino/auth-config.ts";
import { KEY_PREFIX } from "../../shared/mesh/authorino/route-keys.ts";
import { isOperatorObject } from "../../shared/mesh/kuadrant/operator.ts";
import { ANY_HOST } from "../../shared/mesh/routing/hostnames.ts";
import { isJsonObject } from "../../shared/patch/json.ts";
import type { Filters } from "../../shared/reconcile/reconciler.ts";
import { GUARD_NAME_PREFIX } from "./gateway/objects.ts";
import { readConfigSource, readIstioSource } from "./labels.ts";

/** An object under one of our names always matters: it may have lost our labels, or be freeing the name. */
function buildFilters(namePrefixes: readonly string[], isRead: (object: KubeObject) => boolean): Filters {
  return {
    ignores: ({ name, object }) =>
      object !== undefined && !isRead(object) && !namePrefixes.some((prefix) => name.startsWith(prefix)),
    trim: (object) => (isRead(object) ? object : withoutContent(object)),
  };
}

/** Someone else's CUSTOM policy may give a gateway a second provider, and the filters of Kuadrant's operator make us wait. */
export const istioFilters = buildFilters(
  [GUARD_NAME_PREFIX],
  (object) =>
    readIstioSource(object) !== undefined ||
    isOperatorObject(object) ||
    (isJsonObject(object.spec) && object.spec.action === "CUSTOM"),
);

/** Someone else's AuthConfig may answer for one of our lookup keys. */
export const configFilters = buildFilters(
  ["ap-", "meshwright-"],
  (config) =>
    readConfigSource(config) !== undefined ||
    listConfigHosts(config).some((host) => host === ANY_HOST || host.startsWith(KEY_PREFIX)),
);
