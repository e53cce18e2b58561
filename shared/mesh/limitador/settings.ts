import * as z from "zod";
import { dnsLabel, dnsSubdomain } from "../../runtime/dns-names.ts";
import { type Env, readSettings } from "../../runtime/settings.ts";

const namespaceAndName = z
  .string()
  .default("kuadrant-system/limitador")
  .transform((text) => text.split("/"))
  .pipe(z.tuple([dnsLabel, dnsSubdomain], "expected NAMESPACE/NAME"));

/** Names the Limitador that holds the limits. The functions and the offline analysis must agree on it. */
export function readLimitadorName(env: Env) {
  const [namespace, name] = readSettings(env, { MESHWRIGHT_LIMITADOR: namespaceAndName }).MESHWRIGHT_LIMITADOR;
  return { namespace, name };
}
