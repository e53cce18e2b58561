import type { Checks } from "../../policy/checks.ts";
import type { Template } from "../../policy/schema.ts";
import type { PolicyScope, Rendered, Step } from "../context.ts";
import { compileAffinity } from "./affinity.ts";
import { compileMetadata } from "./metadata.ts";
import { compileOversell, compileResources } from "./resources.ts";
import { compileTolerationsTemplate } from "./tolerations.ts";

const TYPES = ["annotations", "labels", "resources", "resourcesOversell", "tolerations", "affinity"] as const;

export function compileTemplate(template: Template, scope: PolicyScope, checks: Checks): Rendered<Step> | undefined {
  const type = checks.at("type").oneOf(template.type, TYPES);
  const operation = checks.at("operation").oneOf(template.operation, ["add", "replace", "remove"]);
  if (!type || !operation) return undefined;
  switch (type) {
    case "annotations":
    case "labels":
      return compileMetadata(type, operation, template, scope, checks);
    case "resources":
      return compileResources(operation, template.resources, checks.at(type));
    case "resourcesOversell":
      return compileOversell(operation, template.resourcesOversell, checks.at(type));
    case "tolerations":
      return compileTolerationsTemplate(operation, template.tolerations, checks.at(type));
    case "affinity":
      return compileAffinity(operation, template.affinity, checks.at(type));
  }
}
