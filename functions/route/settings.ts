import type { ObjectName } from "../../shared/cluster/object.ts";
import type { Runtime } from "../../shared/cluster/runtime.ts";
import { readLimitadorName } from "../../shared/mesh/limitador/settings.ts";
import type { CoreSettings, Env } from "../../shared/runtime/settings.ts";

export interface RouteSettings extends CoreSettings {
  limitador: Required<ObjectName>;
}

export function routeSettings({ settings }: Runtime, env: Env): RouteSettings {
  return { ...settings, limitador: readLimitadorName(env) };
}
