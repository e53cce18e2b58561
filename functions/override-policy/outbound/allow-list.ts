/** The settings that say which services policies may call, and from which namespaces. */
import * as z from "zod";
import { dnsLabel } from "../../../shared/runtime/dns-names.ts";
import { commaList, type Env, readSettings } from "../../../shared/runtime/settings.ts";

export interface AllowList {
  origins: readonly string[];
  namespaces: readonly string[];
}

/** The scheme, then all that precedes the path, query or fragment. */
const HTTP_URL = /^https?:\/\/([^/?#]+)/i;

/** A placeholder whose value is `..` would otherwise climb out of the path that the policy's author wrote. */
const DOT_SEGMENT = /^[^?#]*[/\\](?:\.|%2e){1,2}(?:[/\\?#]|$)/i;

const origin = z
  .string()
  .refine(isOrigin, "expected origins such as https://cmdb.example.com:8443, with no path and no wildcard")
  .transform((text) => new URL(text).origin);

export function readAllowList(env: Env): AllowList {
  const settings = readSettings(env, {
    MESHWRIGHT_HTTP_ALLOW: commaList(origin),
    MESHWRIGHT_HTTP_ALLOW_NAMESPACES: commaList(dnsLabel),
  });
  return { origins: settings.MESHWRIGHT_HTTP_ALLOW, namespaces: settings.MESHWRIGHT_HTTP_ALLOW_NAMESPACES };
}

function isOrigin(text: string): boolean {
  if (!HTTP_URL.test(text) || !URL.canParse(text) || text.includes("*")) return false;
  const url = new URL(text);
  return url.href === `${url.origin}/`;
}

/** Why a policy in `namespace` (none for a cluster policy) may not call `url`. It quotes only the URL's origin. */
export function findRefusal(allowed: AllowList, url: string, namespace: string | undefined): string | undefined {
  const authority = HTTP_URL.exec(url)?.[1];
  if (authority === undefined) return "the URL must start with http:// or https://";
  if (authority.includes("{{")) return "the URL's host and port may not hold a placeholder";
  if (authority.includes("@")) return "the URL may not hold a user or a password; use auth";
  if (!URL.canParse(url)) return "the URL is not valid";
  if (DOT_SEGMENT.test(url)) return "the URL's path may not hold a . or .. segment";
  const { origin } = new URL(url);
  if (!allowed.origins.includes(origin)) return `${origin} is not listed in MESHWRIGHT_HTTP_ALLOW`;
  if (namespace !== undefined && !allowed.namespaces.includes(namespace)) {
    return `the namespace ${namespace} is not listed in MESHWRIGHT_HTTP_ALLOW_NAMESPACES`;
  }
  return undefined;
}
