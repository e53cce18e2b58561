import { printYaml } from "../../shared/offline/yaml/print.ts";
import { cloneJson } from "../../shared/patch/json.ts";
import type { ObjectFormat } from "../options.ts";

export function formatData(data: object, format: ObjectFormat): string {
  return format === "yaml" ? printYaml(cloneJson(data)) : `${JSON.stringify(data, null, 2)}\n`;
}
