/** A policy's actions, as far as Envoy accepts them. One that it rejects would stop every update of the listener. */

import { STAGES, type Stage } from "../../../shared/mesh/limitador/stages.ts";
import { textProblem } from "../../../shared/mesh/limitador/text.ts";
import type { Action, PolicySpec } from "./schema.ts";

const MAX_ACTIONS = 128;
const MAX_METADATA_DEPTH = 32;
const HEADER_NAME = /^:?[-!#$%&'*+.^_`|~0-9A-Za-z]+$/;

export interface StageActions {
  stage: Stage;
  actions: Action[];
}

export interface PolicyActions {
  /** The stages that have a usable action, in the order of the filter chain. */
  stages: StageActions[];
  /** Why each of the other actions is left out. */
  problems: string[];
}

export function usableActions({ rateLimits = [] }: PolicySpec): PolicyActions {
  const usable: { stage: string; action: Action }[] = [];
  const problems: string[] = [];
  for (const [item, { stage, actions = [] }] of rateLimits.entries()) {
    for (const [index, action] of actions.entries()) {
      const problem = usable.length < MAX_ACTIONS ? findProblem(action) : `a policy has at most ${MAX_ACTIONS} actions`;
      if (problem) problems.push(`spec.rateLimits[${item}].actions[${index}]: ${problem}`);
      else usable.push({ stage, action });
    }
  }
  const stages = STAGES.map((stage) => ({
    stage,
    actions: usable.filter((item) => item.stage === stage.name || item.stage === "BOTH").map(({ action }) => action),
  }));
  return { stages: stages.filter(({ actions }) => actions.length > 0), problems };
}

/** For each stage, the current actions and then those of the earlier ones that set other keys. */
export function joinActions(current: readonly StageActions[], earlier: readonly StageActions[]): StageActions[] {
  return STAGES.flatMap((stage) => {
    const [own = [], old = []] = [current, earlier].map((all) => all.find((each) => each.stage === stage)?.actions);
    const keys = own.map(descriptorKey);
    const actions = [...own, ...old.filter((action) => !keys.includes(descriptorKey(action)))].slice(0, MAX_ACTIONS);
    return actions.length > 0 ? { stage, actions } : [];
  });
}

/** The key under which Limitador sees the action's value. */
export function descriptorKey({ generic_key, metadata, request_headers }: Action): string {
  if (generic_key) return generic_key.descriptor_key || "generic_key";
  return (metadata ?? request_headers)?.descriptor_key ?? "remote_address";
}

function findProblem(action: Action): string | undefined {
  const { generic_key, metadata, request_headers } = action;
  if (Object.keys(action).length !== 1) {
    return "expected exactly one of generic_key, metadata, remote_address and request_headers";
  }
  if (descriptorKey(action) === "") return "descriptor_key is empty";
  if (generic_key?.descriptor_value === "") return "descriptor_value is empty";
  if (request_headers && !HEADER_NAME.test(request_headers.header_name)) return "header_name is not a header's name";

  const steps = metadata ? [metadata.metadata_key, ...metadata.metadata_key.path].map(({ key }) => key) : [];
  if (metadata?.metadata_key.path.length === 0) return "metadata_key.path is empty";
  if (steps.length - 1 > MAX_METADATA_DEPTH) return `metadata_key.path has more than ${MAX_METADATA_DEPTH} keys`;
  if (steps.includes("")) return "metadata_key has an empty key";

  const value = generic_key?.descriptor_value ?? request_headers?.header_name ?? metadata?.default_value ?? "";
  return textProblem([descriptorKey(action), value, ...steps]);
}
