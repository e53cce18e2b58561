/** Authorino's AuthConfig: what is done with the requests for some hosts. */
import * as z from "zod";
import { defineKind } from "../../cluster/kind.ts";
import type { KubeObject } from "../../cluster/object.ts";
import { cloneJson, isJsonObject } from "../../patch/json.ts";

export const AuthConfig = defineKind({
  group: "authorino.kuadrant.io",
  versions: ["v1beta3"],
  kind: "AuthConfig",
  plural: "authconfigs",
});

const withHosts = z.object({ hosts: z.array(z.string()) });

const statusSchema = z.object({
  conditions: z.array(
    z.object({ type: z.string(), status: z.string(), reason: z.string().optional(), message: z.string().optional() }),
  ),
  summary: z.object({ hostsReady: z.array(z.string()).nullish() }).optional(),
});

export interface Readiness {
  ready: boolean;
  /** Authorino's reason and message, once it has given any. */
  explanation: string | undefined;
  /** The hosts that Authorino has given it. */
  linked: ReadonlySet<string>;
  /** Hosts that it lists, but that Authorino has given to an earlier AuthConfig. */
  unlinked: string[];
  /** Authorino could not load the spec, and goes on using the last one that it could. */
  isRejected: boolean;
}

export function listConfigHosts(config: KubeObject | undefined): string[] {
  return withHosts.safeParse(config?.spec).data?.hosts ?? [];
}

/** The status has no `observedGeneration`, so just after a write this may describe the version before. */
export function readReadiness(config: KubeObject | undefined): Readiness {
  const status = config?.status ? statusSchema.safeParse(config.status).data : undefined;
  const ready = status?.conditions.find(({ type }) => type === "Ready");
  const linked = new Set(status?.summary?.hostsReady);
  return {
    ready: ready?.status === "True",
    explanation: [ready?.reason, ready?.message].filter(Boolean).join(": ") || undefined,
    linked,
    unlinked: ready?.reason === "HostsNotLinked" ? listConfigHosts(config).filter((host) => !linked.has(host)) : [],
    isRejected: ready?.status === "False" && ready.reason === "Invalid",
  };
}

/** Takes out `opa.version`, where it has the value that newer CRDs give it and older ones do not know. */
export function withoutServerDefaults(config: KubeObject): KubeObject {
  if (!isJsonObject(config.spec) || !isJsonObject(config.spec.authorization)) return config;
  const authorization = cloneJson(config.spec.authorization);
  for (const rule of Object.values(authorization)) {
    if (isJsonObject(rule) && isJsonObject(rule.opa) && rule.opa.version === "v0") delete rule.opa.version;
  }
  return { ...config, spec: { ...config.spec, authorization } };
}
