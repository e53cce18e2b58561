import { expect } from "bun:test";
import { compareModels } from "../../shared/analysis/diff/compare.ts";
import { ask, modelsOfChange } from "../explain/support.ts";

const MARKS = { widened: "+", unjudged: "?", narrowed: "-" };

/** The lines of the report, each of whose examples `explain` must confirm. */
export async function changes(earlier, later) {
  const models = await modelsOfChange(earlier.flat(2), later.flat(2));
  return compareModels(...models).access.map(({ direction, summary, example }) => {
    if (example)
      expect(
        models.map((model, side) => ask(model, (side === 0 && example.earlierRequest) || example.request).verdict),
      ).toEqual([example.before, example.after]);
    return `${MARKS[direction]} ${summary}`;
  });
}

/** A copy with these fields of its spec and its metadata replaced. */
export const edited = (object, spec, metadata = {}) => ({
  ...object,
  metadata: { ...object.metadata, ...metadata },
  spec: { ...object.spec, ...spec },
});

/** A copy of a workload with these fields of its container, and of its pods, replaced. */
export function running(workload, container, pod = {}) {
  const { template } = workload.spec;
  const containers = [{ ...template.spec.containers[0], ...container }];
  return edited(workload, { template: { ...template, spec: { ...template.spec, containers, ...pod } } });
}
