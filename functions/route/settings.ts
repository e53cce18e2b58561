import * as z from "zod";
import type { ObjectName } from "../../shared/cluster/object.ts";
import type { Runtime } from "../../shared/cluster/runtime.ts";
import { dnsLabel, dnsSubdomain } from "../../shared/runtime/dns-names.ts";
import { type CoreSettings, type Env, readSettings } from "../../shared/runtime/settings.ts";

export interface RouteSettings extends CoreSettings {
  limitador: Required<ObjectName>;
}

const namespaceAndName = z
  .string()
  .default("kuadrant-system/limitador")
  .transform((text) => text.split("/"))
  .pipe(z.tuple([dnsLabel, dnsSubdomain], "expected NAMESPACE/NAME"));

export function routeSettings({ settings }: Runtime, env: Env): RouteSettings {
  const [namespace, name] = readSettings(env, { MESHWRIGHT_LIMITADOR: namespaceAndName }).MESHWRIGHT_LIMITADOR;
  return { ...settings, limitador: { namespace, name } };
}
