/** What a rule is given: once when it is compiled, and again for each object. */
import type { ReviewContext } from "../../../shared/admission/request.ts";
import type { Kind } from "../../../shared/cluster/kind.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import type { Cue } from "../cue/cue.ts";
import type { Subject } from "../policy/selector.ts";
import type { TokenSource } from "../tokens/token-source.ts";

/** What a policy's references may read. */
export interface PolicyScope {
  /** Set for an OverridePolicy. */
  namespace?: string;
  readable: readonly Kind[];
}

export interface Services {
  cue: Cue;
  tokens: TokenSource;
}

export interface RuleContext extends Services {
  policy: KubeObject;
  review: ReviewContext;
  /** On UPDATE only. */
  oldObject?: Subject;
  /** The overrides have run on this object already, in the same write. */
  isRepeat?: boolean;
  /** Names the policy and the rule. */
  warn(message: string): void;
}

/** Returns the object as it should be, and never changes the one given. */
export type Step = (object: Subject, context: RuleContext) => Subject | Promise<Subject>;

/** Resolves to the reason for a denial, or to `undefined` when the object passes. */
export type Test = (object: Subject, context: RuleContext) => Promise<string | undefined>;

/** A template: what runs, and the same thing written as CUE. */
export interface Rendered<Run> {
  run: Run;
  render(): string;
}
