/**
 * Remembers that Authorino has rejected an AuthConfig, until it has loaded the current version. Its status does not tell:
 * at each retry `Invalid` gives way to `Reconciling`, which is also what a harmless edit shows.
 * https://github.com/Kuadrant/authorino/blob/v0.27.0/controllers/auth_config_controller.go
 */
import type { KubeObject } from "../../shared/cluster/object.ts";
import { listConfigHosts, readReadiness } from "../../shared/mesh/authorino/auth-config.ts";

/** On an AuthConfig, it holds the reason that Authorino first gave for rejecting it. */
export const REJECTED_ANNOTATION = "meshwright.io/rejected";

const MAX_REASON = 1000;

/** Authorino's reason, if it has rejected the AuthConfig and has not loaded it since. */
export function findRejection(stored: KubeObject | undefined): string | undefined {
  const { isRejected, explanation, linked } = readReadiness(stored);
  if (isRejected) return explanation;
  const noted = stored?.metadata.annotations?.[REJECTED_ANNOTATION];
  if (noted === undefined) return undefined;
  const [, version = ""] = listConfigHosts(stored);
  return linked.has(version) ? undefined : noted;
}

/** The first reason is kept, because each write makes Authorino try again, and it may word each failure differently. */
export function noteRejection(wanted: KubeObject, stored: KubeObject | undefined): KubeObject {
  const rejection = findRejection(stored);
  if (rejection === undefined) return wanted;
  const reason = stored?.metadata.annotations?.[REJECTED_ANNOTATION] ?? rejection.slice(0, MAX_REASON).toWellFormed();
  const annotations = { ...wanted.metadata.annotations, [REJECTED_ANNOTATION]: reason };
  return { ...wanted, metadata: { ...wanted.metadata, annotations } };
}
