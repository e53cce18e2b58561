import { fieldPath, type Parsed } from "../../../shared/runtime/parse.ts";
import type { Problem } from "./read.ts";

/** Text that can be judged only with more than the policy at hand: by an evaluator, or against the allow-list. */
export interface Pending {
  field: string;
  text: string;
}

export interface Report {
  problems: Problem[];
  warnings: Problem[];
  urls: Pending[];
  programs: Pending[];
}

/** A position in a policy that is being compiled. What is reported through it carries its field path. */
export class Checks {
  readonly report: Report;
  readonly path: readonly PropertyKey[];

  constructor(path: readonly PropertyKey[], report: Report = { problems: [], warnings: [], urls: [], programs: [] }) {
    this.path = path;
    this.report = report;
  }

  at(...steps: PropertyKey[]): Checks {
    return new Checks([...this.path, ...steps], this.report);
  }

  refuse(message: string): undefined {
    this.report.problems.push({ field: fieldPath(this.path), message });
  }

  warn(message: string): void {
    this.report.warnings.push({ field: fieldPath(this.path), message });
  }

  defer(list: "urls" | "programs", text: string): void {
    this.report[list].push({ field: fieldPath(this.path), text });
  }

  accept<T>(parsed: Parsed<T>): T | undefined {
    return parsed.ok ? parsed.value : this.refuse(parsed.problem);
  }

  oneOf<const T extends string>(value: string | undefined, choices: readonly T[]): T | undefined {
    const choice = choices.find((candidate) => candidate === value);
    return choice ?? this.refuse(`${value ? "expected" : "required:"} one of ${choices.join(", ")}`);
  }
}

export const describeProblem = ({ field, message }: Problem): string => `${field}: ${message}`;
