/** Objects of a kind that we know, which we nevertheless cannot read or do not enforce. */
import { formatApiVersion, isKind, type Kind } from "../../cluster/kind.ts";
import { describeObject, parseVersion } from "../../cluster/object.ts";
import { AuthorizationPolicy } from "../../desired/authorization-policy.ts";
import { AuthConfig } from "../../mesh/authorino/auth-config.ts";
import * as istio from "../../mesh/istio/kinds.ts";
import { UNENFORCED_KINDS } from "../../mesh/kuadrant/kinds.ts";
import { NetworkPolicy } from "../../mesh/network/kinds.ts";
import { GRPCRoute, ReferenceGrant } from "../../mesh/routing/kinds.ts";
import { unique } from "../../runtime/collections.ts";
import type { Diagnostic } from "../diagnostic.ts";
import type { Manifest } from "./documents.ts";

export const UNSUPPORTED_VERSION = "UnsupportedVersion";

/** The analysis reads these, whether or not a function declares them. */
const MESH_KINDS = [...Object.values(istio), NetworkPolicy, ReferenceGrant];

/** The functions never ask a cluster for these versions. Many files still use them, and the fields that we read are the same. */
const EARLIER_VERSIONS: readonly Kind[] = [
  { ...AuthorizationPolicy, versions: ["v1beta1"] },
  { ...AuthConfig, versions: ["v1beta2"] },
  { ...GRPCRoute, versions: ["v1alpha2"] },
  { ...ReferenceGrant, versions: ["v1alpha2"] },
];

/** Another version may give the same fields another meaning, so the object must be left out and not read as a known one. */
export function findUnsupportedVersion({ object, origin }: Manifest, known: readonly Kind[]): Diagnostic | undefined {
  const isOwnKind = (kind: Kind) => isKind(object, kind);
  const kinds = [...known.filter(isOwnKind), ...MESH_KINDS.filter(isOwnKind)];
  const version = parseVersion(object.apiVersion);
  const hasVersion = (kind: Kind) => isOwnKind(kind) && kind.versions.some((each) => each === version || each === "*");
  if (kinds.length === 0 || kinds.some(hasVersion) || EARLIER_VERSIONS.some(hasVersion)) return undefined;
  const supported = unique(kinds.flatMap((kind) => kind.versions.map((each) => formatApiVersion(kind, each))));
  return {
    severity: "error",
    origin,
    subject: describeObject(object),
    reason: UNSUPPORTED_VERSION,
    message: `apiVersion ${object.apiVersion} is not supported, so the object is left out; use ${supported.join(" or ")}`,
  };
}

export function findUnenforcedKind({ object, origin }: Manifest): Diagnostic | undefined {
  if (!UNENFORCED_KINDS.some((kind) => isKind(object, kind))) return undefined;
  const message = "only Kuadrant's operator enforces this kind, so it has no effect here";
  return { severity: "warning", origin, subject: describeObject(object), reason: "NotEnforced", message };
}
