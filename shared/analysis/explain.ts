/** Follows one request through a model. */
import { describeObject } from "../cluster/object.ts";
import type { Verdict } from "../mesh/istio/index.ts";
import { unique } from "../runtime/collections.ts";
import type { Passage, Stage } from "./chain/passage.ts";
import { withinMesh } from "./chain/pods.ts";
import { fromOutside } from "./chain/url.ts";
import type { Model } from "./model.ts";
import { describeQuestion, type Question } from "./question.ts";

export interface Step {
  stage: Stage;
  /** `TrafficTarget shop/api`. */
  object?: string;
  file?: string;
  line?: number;
  text: string;
  details: string[];
}

export interface Explanation {
  verdict: Verdict;
  summary: string;
  request: string;
  steps: Step[];
  notes: string[];
}

export function follow(model: Model, question: Question): Passage {
  return "url" in question ? fromOutside(model, question) : withinMesh(model, question);
}

export function explain(model: Model, question: Question): Explanation {
  return explanationOf(model, question, follow(model, question));
}

export function explanationOf(model: Model, question: Question, passage: Passage): Explanation {
  const { verdict, summary, links, notes = [] } = passage;
  const steps = links().map(({ stage, object, text, details = [] }) => ({
    stage,
    object: object && describeObject(object),
    ...(object && model.originOf(object)),
    text,
    details,
  }));
  const unread = model.workloads.unreadable.map((problem) => `Left out, since ${problem}`);
  return { verdict, summary, request: describeQuestion(question), steps, notes: unique([...notes, ...unread]) };
}
