import { typeName } from "../../shared/admission/existing.ts";
import { Secret } from "../../shared/cluster/core-kinds.ts";
import { isKind } from "../../shared/cluster/kind.ts";
import { kindResolver } from "../../shared/cluster/kind-resolver.ts";
import { commaList, type Env, flag, readSettings } from "../../shared/runtime/settings.ts";
import { DEFAULT_READABLE } from "./references/readable.ts";

export function overrideSettings(env: Env) {
  const values = readSettings(env, {
    MESHWRIGHT_APPLIED_ANNOTATIONS: flag(false),
    MESHWRIGHT_OVERRIDE_OPT_IN: flag(true),
    MESHWRIGHT_REFERENCE_KINDS: commaList(
      typeName.refine((type) => !isKind(type, Secret), "a policy may never read Secrets"),
    ),
  });
  return {
    annotate: values.MESHWRIGHT_APPLIED_ANNOTATIONS,
    optIn: values.MESHWRIGHT_OVERRIDE_OPT_IN,
    readable: [...DEFAULT_READABLE, ...values.MESHWRIGHT_REFERENCE_KINDS.map(kindResolver([], []))],
  };
}

export type OverrideSettings = ReturnType<typeof overrideSettings>;
