/**
 * The one writer of a Limitador's `spec.limits`. Two functions and other people share that list, so it is kept in three
 * sections. Each function replaces its own and copies the other two, and the order is the same whichever writes last.
 */
import * as z from "zod";
import type { KubeObject } from "../../cluster/object.ts";
import { equalJson, hasUnsafeInteger } from "../../patch/json.ts";
import { type Edit, edit, type Finding, invalid } from "../../reconcile/plan.ts";
import { groupBy } from "../../runtime/collections.ts";
import { parse } from "../../runtime/parse.ts";
import { countBytes, MAX_LIST_BYTES } from "./budget.ts";
import { isOurs } from "./entries.ts";
import { isGatewayEntry } from "./gateway-entries.ts";

const SECTIONS = ["other people", "gateways", "OpenShift routes"] as const;

type Section = (typeof SECTIONS)[number];

const storedList = z
  .object({ spec: z.object({ limits: z.array(z.unknown()).nullish() }).optional() })
  .transform(({ spec }) => spec?.limits ?? []);

export interface ListSection {
  stored: readonly unknown[];
  /** The bytes that the other sections leave. */
  room: number;
  /** The write that gives the section these entries, if one is needed and can be made. */
  replace(entries: readonly unknown[]): { write?: Edit; findings: Finding[] };
}

export function readListSection(limitador: KubeObject | undefined, own: Exclude<Section, "other people">): ListSection {
  const list = parse(storedList, limitador ?? {});
  const all = list.ok ? list.value : [];
  const bySection = groupBy(
    all,
    (entry): Section => (isOurs(entry) ? "OpenShift routes" : isGatewayEntry(entry) ? "gateways" : "other people"),
  );
  const withOwn = (entries: readonly unknown[]) =>
    SECTIONS.flatMap((section) => (section === own ? entries : (bySection.get(section) ?? [])));
  const others = withOwn([]);

  return {
    stored: bySection.get(own) ?? [],
    room: MAX_LIST_BYTES - countBytes(others),
    replace(entries) {
      const limits = withOwn(entries);
      const isIdle = entries.length === 0 && !bySection.has(own);
      if (!limitador || isIdle || equalJson(limits, all)) return { findings: [] };
      if (list.ok && !hasUnsafeInteger(others)) {
        return { write: edit(limitador, { spec: { limits: limits.length > 0 ? limits : null } }), findings: [] };
      }
      const problem = list.ok ? "spec.limits holds a number above 2^53, which a rewrite would round" : list.problem;
      const message = `${problem}. No RateLimitPolicy's limits are updated until it is corrected.`;
      return { findings: [invalid(limitador, "InvalidLimitador", message)] };
    },
  };
}
